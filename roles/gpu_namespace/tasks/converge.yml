---
- name: Check the library and every namespace before changing any
  when:
    - not (__gpu_namespace_check_mode or __gpuops_site_rehearses | default(false))
    - __gpu_namespace_calls.library is not none or __gpu_namespace_calls.namespaces | length > 1
  block:
    - name: Rehearse
      ansible.builtin.include_tasks:
        file: namespaces.yml
        apply:
          check_mode: true
          diff: false
          vars:
            __gpuops_rehearsing: true

    - name: Stop, since something is missing
      ansible.builtin.fail:
        msg: "{{ __gpu_namespace_lacking }}"
      vars:
        __gpu_namespace_lacking: "{{ gpu_namespace_result | gpuops.vsphere.role_logic('prerequisites.lacking') }}"
      when: __gpu_namespace_lacking | length > 0

- name: Change the library and the namespaces
  ansible.builtin.import_tasks: namespaces.yml

- name: Prove access
  ansible.builtin.import_tasks: prove.yml
