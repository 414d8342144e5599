---
- name: Check every class before changing any
  ansible.builtin.include_tasks:
    file: classes.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when:
    - not (__gpu_vm_class_check_mode or __gpuops_site_rehearses | default(false))
    - __gpu_vm_class_calls | length > 1

- name: Change the classes
  ansible.builtin.import_tasks: classes.yml
