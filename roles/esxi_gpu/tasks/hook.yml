---
- name: Run the user's tasks
  block:
    - name: Include {{ __esxi_gpu_hook }}
      ansible.builtin.include_tasks: "{{ __esxi_gpu_hook }}"
      vars:
        esxi_gpu_batch:
          hosts: "{{ __esxi_gpu_batch.names }}"
          outages: "{{ __esxi_gpu_batch.outages }}"
          migrations: "{{ __esxi_gpu_batch.migrations }}"
  rescue:
    - name: Stop the rollout
      ansible.builtin.import_tasks: stop.yml
      vars:
        __esxi_gpu_stopped_at:
          batch: "{{ __esxi_gpu_batch.label }}"
          released: {hosts: [], vms_off: []}
