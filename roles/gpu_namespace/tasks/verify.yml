---
# The loop is over indexes, because Ansible prints loop items and a namespace's options may contain a password.
- name: Log in to each namespace to check access
  gpuops.vsphere.tkg_cluster_info:
    namespace: "{{ __gpu_namespace_item.name | string | trim }}"
  vars:
    __gpu_namespace_item: "{{ gpu_namespace_namespaces[gpu_namespace_index] }}"
    __gpu_namespace_own_login: >-
      {{ __gpu_namespace_item | dict2items | selectattr('key', 'in', __gpu_namespace_login_keys)
      | rejectattr('value', 'none') | items2dict }}
    __gpuops_options:
      supervisor: >-
        {{ __gpu_namespace_scope | dict2items | selectattr('value') | items2dict | combine(__gpu_namespace_own_login) }}
  loop: "{{ range((gpu_namespace_namespaces or []) | length if __gpu_namespace_verifies else 0) | list }}"
  loop_control:
    loop_var: gpu_namespace_index
    label: "{{ __gpu_namespace_item.name }}"
  when: __gpu_namespace_item.state | default('present') != 'absent'
