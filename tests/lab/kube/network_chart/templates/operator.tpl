{{- $operator := .Values.operator -}}
{{- $labels := dict "app.kubernetes.io/name" "network-operator" "app.kubernetes.io/instance" .Release.Name -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{ $labels | toJson }}
spec:
  selector:
    matchLabels: {{ $labels | toJson }}
  template:
    metadata:
      labels: {{ $labels | toJson }}
    spec:
      tolerations: {{ $operator.tolerations | toJson }}
      imagePullSecrets:
        {{- range $operator.imagePullSecrets | default .Values.imagePullSecrets | default .Values.global.imagePullSecrets }}
        - name: {{ kindIs "map" . | ternary . (dict "name" .) | pluck "name" | first }}
        {{- end }}
      containers:
        - name: network-operator
          image: {{ printf "%s/%s:%s" $operator.repository $operator.image ($operator.tag | default .Chart.AppVersion) | quote }}
