---
gpu_audit_clusters: {module: gpu_audit.clusters}
