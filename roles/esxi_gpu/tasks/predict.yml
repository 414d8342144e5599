---
- name: Check the settings and the rollout
  ansible.builtin.import_tasks: configure.yml

- name: Show the reboots and shutdowns that a real run would make
  ansible.builtin.debug:
    msg: "{{ __esxi_gpu_batches | gpuops.vsphere.role_logic('esxi_gpu_result.rollout_lines') }}"
  changed_when: true
  when: __esxi_gpu_batches | length > 0

- name: Note the result
  ansible.builtin.set_fact:
    esxi_gpu_result: "{{ __esxi_gpu_forecast }}"
