apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-operator
  labels:
    app.kubernetes.io/name: gpu-operator
    app.kubernetes.io/instance: {{ .Release.Name }}
    app.kubernetes.io/component: gpu-operator
    app.kubernetes.io/version: {{ .Chart.AppVersion }}
spec:
  selector:
    matchLabels: {app: gpu-operator}
  template:
    metadata:
      labels: {app: gpu-operator, app.kubernetes.io/component: gpu-operator}
    spec: {{ include "operator.pod" . | nindent 6 }}
{{- $hooks := dict }}
{{- if .Values.operator.upgradeCRD }}
{{- $hooks = set $hooks "pre-upgrade" "gpu-operator-upgrade-crd" }}
{{- end }}
{{- if semverCompare ">=26.7.0" .Chart.Version }}
{{- $hooks = set $hooks "pre-delete" "gpu-operator-cleanup-gpucluster" }}
{{- end }}
{{- range $hook, $name := $hooks }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/hook: {{ $hook }}
    helm.sh/hook-delete-policy: hook-succeeded,before-hook-creation
spec:
  template:
    spec: {{ include "operator.pod" $ | nindent 6 }}
          {{- if eq $hook "pre-upgrade" }}
          env:
            - {name: LAB_APPLY_CRD, value: {{ $.Files.Get "files/packed_crd" | quote }}}
          {{- end }}
      restartPolicy: OnFailure
{{- end }}
