---
- name: Start with no batch finished
  ansible.builtin.set_fact:
    __esxi_gpu_finished: []

- name: Change the settings
  block:
    - name: Write the settings, and plan the rollout from what is then pending
      ansible.builtin.import_tasks: configure.yml
  rescue:
    - name: Note what was written
      ansible.builtin.set_fact:
        esxi_gpu_result: "{{ __esxi_gpu_done }}"

    - name: Stop before any host goes down
      ansible.builtin.fail:
        msg: >-
          {{ esxi_gpu_result | gpuops.vsphere.role_logic('esxi_gpu_result.settings_failure', ansible_failed_result) }}

- name: Show the reboots and shutdowns that follow
  ansible.builtin.debug:
    msg: "{{ __esxi_gpu_batches | gpuops.vsphere.role_logic('esxi_gpu_result.rollout_lines') }}"
  when: __esxi_gpu_batches | length > 0

- name: Take the hosts down batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ __esxi_gpu_batches }}"
  loop_control:
    loop_var: __esxi_gpu_batch
    label: "{{ __esxi_gpu_batch.label }}"

- name: Note the result
  ansible.builtin.set_fact:
    esxi_gpu_result: "{{ __esxi_gpu_done }}"
