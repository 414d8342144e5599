---
- name: Check every class before changing any
  when:
    - not (__gpu_vm_class_check_mode or __gpuops_site_rehearses | default(false))
    - __gpu_vm_class_calls | length > 1
  block:
    - name: Rehearse
      ansible.builtin.include_tasks:
        file: classes.yml
        apply:
          check_mode: true
          diff: false
          vars:
            __gpuops_rehearsing: true

    - name: Stop, since something is missing
      ansible.builtin.fail:
        msg: "{{ __gpu_vm_class_lacking }}"
      vars:
        __gpu_vm_class_lacking: "{{ gpu_vm_class_result | gpuops.vsphere.role_logic('prerequisites.lacking') }}"
      when: __gpu_vm_class_lacking | length > 0

- name: Change the classes
  ansible.builtin.import_tasks: classes.yml
