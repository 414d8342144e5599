---
- name: Check the library and every namespace before changing any
  ansible.builtin.include_tasks:
    file: namespaces.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when:
    - not (__gpu_namespace_check_mode or __gpuops_site_rehearses | default(false))
    - __gpu_namespace_calls.library is not none or __gpu_namespace_calls.namespaces | length > 1

- name: Change the library and the namespaces
  ansible.builtin.import_tasks: namespaces.yml

- name: Prove access
  ansible.builtin.import_tasks: prove.yml
