---
- name: Run the storage tasks in check mode
  ansible.builtin.import_tasks: apply.yml

- name: Stop if a prerequisite is missing that this run would not create
  ansible.builtin.fail:
    msg: "Nothing was changed. {{ __vsan_storage_obstacles | join(' ') }}"
  vars:
    __vsan_storage_obstacles: "{{ vsan_storage_result | gpuops.vsphere.role_logic('vsan_storage.obstacles') }}"
  when: __vsan_storage_obstacles | length > 0
