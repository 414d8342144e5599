---
- name: Check every policy, the services and the cluster before changing any
  ansible.builtin.include_tasks:
    file: rehearse.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when:
    - not (__vsan_storage_check_mode or __gpuops_site_rehearses | default(false))
    - __vsan_storage_calls['count'] > 1

- name: Change the policies and the services
  ansible.builtin.import_tasks: storage.yml
