{{- $values := .Values -}}
{{- $spec := dict "cdi" $values.cdi "mig" $values.mig "daemonsets" $values.daemonsets -}}
{{- $spec = set $spec "operator" (pick $values.operator "runtimeClass" "initContainer") -}}
{{- range list "driver" "toolkit" "devicePlugin" "gfd" "dcgm" "dcgmExporter" "migManager" "nodeStatusExporter" "validator" -}}
{{- $spec = set $spec . (include "operand" (get $values .) | fromJson) -}}
{{- end -}}
{{- range list "gds" "gdrcopy" "sandboxDevicePlugin" "vfioManager" "vgpuManager" "vgpuDeviceManager" "ccManager" "kataManager" "kataSandboxDevicePlugin" -}}
{{- $key := . -}}
{{- with get $values $key -}}
{{- $spec = set $spec $key (merge (include "operand" . | fromJson) (pick . "driverManager")) -}}
{{- end -}}
{{- end -}}
{{- $driver := pick $values.driver "kernelModuleType" "licensingConfig" "manager" "rdma" "repoConfig" "certConfig" "usePrecompiled" -}}
{{- with $values.driver.upgradePolicy -}}
{{- $upgrade := set (omit . "gpuPodDeletion") "podDeletion" (.gpuPodDeletion | default dict) -}}
{{- $driver = set $driver "upgradePolicy" $upgrade -}}
{{- end -}}
{{- $driver = set $driver "version" (toString $values.driver.version) -}}
{{- $spec = set $spec "driver" (mergeOverwrite $spec.driver $driver) -}}
{{- range list "validator" "nodeStatusExporter" -}}
{{- $spec = set $spec . (merge (get $spec .) (dict "version" $.Chart.AppVersion)) -}}
{{- end -}}
{{- $spec = set $spec "devicePlugin" (set $spec.devicePlugin "config" (pick $values.devicePlugin.config "name" "default")) -}}
{{- if dig "deployCR" false ($values.gpuCluster | default dict) }}
{{- if not (or (.Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass") (.Capabilities.APIVersions.Has "resource.k8s.io/v1beta1/DeviceClass")) }}
{{- fail "gpuCluster.deployCR=true needs a cluster that serves Dynamic Resource Allocation" }}
{{- end }}
apiVersion: nvidia.com/v1alpha1
kind: GPUCluster
metadata:
  name: gpu-cluster
spec: {}
{{- else }}
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels:
    app.kubernetes.io/name: gpu-operator
    app.kubernetes.io/instance: {{ .Release.Name }}
    app.kubernetes.io/version: {{ .Chart.AppVersion }}
spec: {{ $spec | toYaml | nindent 2 }}
{{- end }}
{{- with $values.devicePlugin.config }}
{{- if .create }}
{{- if not .data }}
{{- fail "devicePlugin.config.data cannot be empty when devicePlugin.config.create is true" }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ required "devicePlugin.config.name cannot be empty when devicePlugin.config.create is true" .name }}
data: {{ .data | toJson }}
{{- end }}
{{- end }}
