---
__gpu_namespace_scope:
  datacenter: "{{ gpu_namespace_datacenter }}"
  cluster: "{{ gpu_namespace_cluster }}"
# Before ansible-core 2.19, a secret that is not given makes the whole variable undefined. The task then says so.
__gpu_namespace_has_library: "{{ gpu_namespace_library | default(true) is truthy }}"
__gpu_namespace_verifies: >-
  {{ gpu_namespace_verify_access | string | trim | lower not in ['false', 'no', 'off', 'n', 'f', '0'] }}
# With these keys, an item can name its own vCenter or Supervisor. The access check has to use the same ones.
__gpu_namespace_login_keys: [
  hostname, port, username, user, admin, password, pass, pwd, validate_certs, ca_path, proxy_host, proxy_port,
  datacenter, datacenter_name, cluster, cluster_name]
# The playbook site leaves these to remove.yml.
__gpu_namespace_absent: >-
  {{ (gpu_namespace_namespaces or []) | selectattr('state', 'defined') | selectattr('state', '==', 'absent') | list
  if __gpuops_in_site | default(false) else [] }}
