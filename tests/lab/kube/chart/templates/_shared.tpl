{{- define "operand" -}}
{{ pick . "enabled" "repository" "image" "version" "imagePullPolicy" "imagePullSecrets" "env" "args" "resources" | toJson }}
{{- end }}

{{- define "operator.pod" -}}
{{- $operator := .Values.operator -}}
{{- $version := $operator.version | default .Chart.AppVersion -}}
tolerations: {{ $operator.tolerations | toJson }}
imagePullSecrets:
  {{- range $operator.imagePullSecrets }}
  - name: {{ . }}
  {{- end }}
containers:
  - name: gpu-operator
    image: {{ printf "%s/%s:%s" $operator.repository $operator.image $version | quote }}
{{- end }}
