---
- name: Take one batch down and bring it back
  block:
    - name: Enter maintenance mode on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.host_maintenance:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        state: present
      vars:
        __gpuops_options: "{{ __esxi_gpu_batch.enter }}"
      when: __esxi_gpu_batch.reboots
      register: __esxi_gpu_entered

    - name: Install NVIDIA's driver on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.gpu_driver:
      vars:
        __gpuops_options: "{{ esxi_gpu_call }}"
      loop: "{{ __esxi_gpu_batch.driver }}"
      loop_control:
        loop_var: esxi_gpu_call
        label: "{{ __esxi_gpu_batch.label }}"

    - name: Set the graphics type under the new driver on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.gpu_graphics:
      vars:
        __gpuops_options: "{{ esxi_gpu_call }}"
      loop: "{{ __esxi_gpu_batch.graphics }}"
      loop_control:
        loop_var: esxi_gpu_call
        label: "{{ __esxi_gpu_batch.label }}"

    - name: Reboot, and prove that the GPUs are back on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.host_reboot:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        verify_devices: true
      vars:
        __gpuops_options: "{{ __esxi_gpu_batch.reboot }}"
      when: __esxi_gpu_batch.reboots
      register: __esxi_gpu_rebooted

    - name: Leave maintenance mode on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.host_maintenance:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        state: absent
      vars:
        __gpuops_options: "{{ __esxi_gpu_batch.leave }}"

    - name: Note what happened to {{ __esxi_gpu_batch.label }}
      ansible.builtin.set_fact:
        __esxi_gpu_finished: >-
          {{ __esxi_gpu_finished + [__esxi_gpu_batch
          | gpuops.vsphere.role_logic('esxi_gpu_result.finished', __esxi_gpu_entered, __esxi_gpu_rebooted)] }}

  rescue:
    - name: Let the next run go on at once
      gpuops.vsphere.host_maintenance:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        state: released
      vars:
        __gpuops_options: "{{ __esxi_gpu_batch.leave }}"
      failed_when: false
      register: __esxi_gpu_released

    - name: Note how far the rollout got
      ansible.builtin.set_fact:
        esxi_gpu_result: >-
          {{ __esxi_gpu_done
          | gpuops.vsphere.role_logic('esxi_gpu_result.cut_short', __esxi_gpu_entered, __esxi_gpu_released) }}

    - name: Stop the rollout
      ansible.builtin.fail:
        msg: >-
          {{ esxi_gpu_result | gpuops.vsphere.role_logic('esxi_gpu_result.batch_failure',
          __esxi_gpu_batch, ansible_failed_result, __esxi_gpu_released) }}
