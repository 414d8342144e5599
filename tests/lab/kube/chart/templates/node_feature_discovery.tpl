{{- if .Values.nfd.enabled }}
{{- $nfd := index .Values "node-feature-discovery" }}
{{- $repository := dig "image" "repository" "registry.k8s.io/nfd/node-feature-discovery" $nfd }}
{{- range $role, $kind := dict "master" "Deployment" "gc" "Deployment" "worker" "DaemonSet" }}
{{- $labels := dict "app.kubernetes.io/name" "node-feature-discovery" "app.kubernetes.io/instance" $.Release.Name "role" $role }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata:
  name: {{ $.Release.Name }}-node-feature-discovery-{{ $role }}
  labels: {{ $labels | toJson }}
spec:
  selector:
    matchLabels: {{ $labels | toJson }}
  template:
    metadata:
      labels: {{ $labels | toJson }}
    spec:
      imagePullSecrets: {{ $nfd.imagePullSecrets | default list | toJson }}
      containers:
        - name: {{ $role }}
          image: {{ printf "%s:%s" $repository (dig "image" "tag" "v0.19.0" $nfd) | quote }}
      {{- if eq $role "worker" }}
      tolerations: {{ $nfd.worker.tolerations | toJson }}
      volumes:
        - {name: host-sys, hostPath: {path: /sys}}
      {{- else if eq $role "master" }}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      {{- else }}
      tolerations: {{ dig "gc" "tolerations" list $nfd | toJson }}
      {{- end }}
{{- end }}
{{- if dig "postDeleteCleanup" true $nfd }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-node-feature-discovery-prune
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: hook-succeeded,before-hook-creation
spec:
  template:
    spec:
      restartPolicy: Never
      {{- if ne .Chart.Version "v25.3.4" }}
      imagePullSecrets: {{ $nfd.imagePullSecrets | default list | toJson }}
      {{- end }}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      containers:
        - name: prune
          image: {{ printf "%s:%s" $repository (dig "image" "tag" "v0.19.0" $nfd) | quote }}
{{- end }}
{{- end }}
