---
- name: Check the library and every namespace before changing any
  ansible.builtin.import_tasks: namespaces.yml
  check_mode: true
  diff: false
  vars:
    __gpuops_rehearsing: true
  when:
    - not (ansible_check_mode or __gpuops_site_rehearses | default(false))
    - __gpu_namespace_calls.library is not none or __gpu_namespace_calls.namespaces | length > 1

- name: Change the library and the namespaces
  ansible.builtin.import_tasks: namespaces.yml

- name: Log in to each namespace, to prove access
  gpuops.vsphere.tkg_cluster_info:
  vars:
    __gpuops_options: "{{ __gpu_namespace_login }}"
  loop: "{{ __gpu_namespace_calls.logins }}"
  loop_control:
    loop_var: __gpu_namespace_login
    label: "{{ __gpu_namespace_login.namespace }}"
  when: not __gpuops_rehearsing | default(false)
