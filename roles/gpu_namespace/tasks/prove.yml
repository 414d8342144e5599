---
- name: Log in to each namespace, to prove access
  gpuops.vsphere.tkg_cluster_info:
  vars:
    __gpuops_options: "{{ __gpu_namespace_login }}"
  loop: "{{ __gpu_namespace_calls.logins }}"
  loop_control:
    loop_var: __gpu_namespace_login
    label: "{{ __gpu_namespace_login.namespace }}"
