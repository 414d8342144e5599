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
      labels: {{ merge (dict "nvidia.com/ofed-driver-upgrade-drain.skip" "true") $labels | toJson }}
    spec:
      tolerations: {{ $operator.tolerations | toJson }}
      imagePullSecrets:
        {{- range $operator.imagePullSecrets | default .Values.imagePullSecrets | default .Values.global.imagePullSecrets }}
        - name: {{ kindIs "map" . | ternary . (dict "name" .) | pluck "name" | first }}
        {{- end }}
      containers:
        - name: network-operator
          image: {{ printf "%s/%s:%s" $operator.repository $operator.image ($operator.tag | default .Chart.AppVersion) | quote }}
{{- if .Values.sriovNetworkOperator.enabled }}
{{- $sriov := index .Values "sriov-network-operator" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-sriov-network-operator
spec:
  selector:
    matchLabels: {name: sriov-network-operator}
  template:
    metadata:
      labels: {name: sriov-network-operator}
    spec:
      imagePullSecrets:
        {{- range $sriov.imagePullSecrets }}
        - name: {{ . }}
        {{- end }}
      containers:
        - name: sriov-network-operator
          image: {{ $sriov.images.operator }}
          env:
            - {name: SRIOV_CNI_IMAGE, value: {{ $sriov.images.sriovCni | quote }}}
            - {name: NETWORK_RESOURCES_INJECTOR_IMAGE, value: {{ $sriov.images.resourcesInjector | quote }}}
{{- end }}
