---
- name: Go through the policies and the services
  ansible.builtin.import_tasks: apply.yml

- name: Stop if something is missing that binding a policy would not bring
  ansible.builtin.fail:
    msg: "Nothing was changed. {{ __vsan_storage_obstacles | join(' ') }}"
  vars:
    __vsan_storage_obstacles: "{{ vsan_storage_result | gpuops.vsphere.role_logic('vsan_storage.obstacles') }}"
  when: __vsan_storage_obstacles | length > 0
