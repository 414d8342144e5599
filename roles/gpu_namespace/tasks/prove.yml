---
- name: Log in to each namespace, to prove access
  gpuops.vsphere.tkg_cluster_info:
  vars:
    __gpuops_options: "{{ gpu_namespace_login }}"
  loop: "{{ __gpu_namespace_calls.logins }}"
  loop_control:
    loop_var: gpu_namespace_login
    label: "{{ gpu_namespace_login.namespace }}"
