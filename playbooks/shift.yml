---
# ansible-playbook gpuops.vsphere.shift -e @shifts.yml -e gpu_shift_name=night
- name: Check the limit
  ansible.builtin.import_playbook: plays/limit.yml

- name: Begin a shift
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_playbook: shift
    __gpuops_summary: >-
      {{ gpu_shift_result | default({}) | gpuops.vsphere.role_logic('shifts.summary', ansible_check_mode) }}
  tasks:
    - name: Start
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and sum it up
      block:
        - name: Hand the GPUs over
          ansible.builtin.import_role:
            name: gpuops.vsphere.gpu_shift

        - name: Sum up
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish
      ansible.builtin.import_tasks: tasks/finished.yml
