---
# ansible-playbook gpuops.vsphere.shift -e @shifts.yml -e gpu_shift_name=night
- name: Check that --limit includes localhost
  ansible.builtin.import_playbook: plays/limit.yml

- name: Switch to a shift
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_playbook: shift
    __gpuops_summary: >-
      {{ gpu_shift_result | default({}) | gpuops.vsphere.role_logic('shifts.summary', ansible_check_mode) }}
  tasks:
    - name: Start the plan file
      ansible.builtin.import_tasks: tasks/started.yml

    - name: Do the work, and record any failure
      block:
        - name: Stop, start and scale the pools of the shift
          ansible.builtin.import_role:
            name: gpuops.vsphere.gpu_shift

        - name: Show and publish the summary
          ansible.builtin.import_tasks: tasks/summary.yml
      rescue:
        - name: Record the failure
          ansible.builtin.import_tasks: tasks/failed.yml

    - name: Finish the plan file
      ansible.builtin.import_tasks: tasks/finished.yml
