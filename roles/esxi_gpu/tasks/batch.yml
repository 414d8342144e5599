---
# A batch that does not reboot only finishes an interrupted run: it starts the VMs and clears the journal.
- name: Run esxi_gpu_before_batch for {{ __esxi_gpu_batch.label }}
  ansible.builtin.include_tasks: hook.yml
  vars:
    __esxi_gpu_hook: "{{ __esxi_gpu_batch.rollout.before_batch }}"
  when: __esxi_gpu_batch.reboots and __esxi_gpu_batch.rollout.before_batch is truthy

- name: Take one batch through maintenance mode
  vars:
    __esxi_gpu_rollout: "{{ __esxi_gpu_batch.rollout }}"
    __gpuops_options: "{{ __esxi_gpu_rollout.scope | combine({'on_unreachable': 'fail'}) }}"
  block:
    - name: Drain the nodes that have to stop, and enter maintenance mode on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.host_maintenance:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        state: present
        purpose: rollout
        max_unavailable: "{{ __esxi_gpu_rollout.max_unavailable }}"
        pinned_vms: "{{ __esxi_gpu_rollout.pinned_vms }}"
        planned_outages: "{{ __esxi_gpu_batch.planned_outages }}"
        drain_nodes: "{{ __esxi_gpu_rollout.drain_nodes }}"
        drain_timeout: "{{ __esxi_gpu_rollout.drain_timeout }}"
        take_over: "{{ __esxi_gpu_rollout.take_over }}"
        timeout: "{{ __esxi_gpu_rollout.maintenance_timeout }}"
        on_unreachable: fail
      vars:
        __gpuops_options: "{{ __esxi_gpu_rollout.scope | combine({'vsan_mode': __esxi_gpu_rollout.vsan_mode}) }}"
      when: __esxi_gpu_batch.reboots
      register: __esxi_gpu_entered

    - name: Change the devices that were in use on {{ __esxi_gpu_batch.label }}
      ansible.builtin.include_tasks: deferred.yml
      when: __esxi_gpu_batch.deferred | length > 0

    # This reboots a host whose driver it changes. The reboot task below then only checks that host.
    - name: Install NVIDIA's driver on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.gpu_driver:
        esxi_hostname: "{{ __esxi_gpu_batch.moids | select('in', esxi_gpu_group.hosts) | list }}"
        allow_reboot: true
      vars:
        __gpuops_options: "{{ esxi_gpu_group.options | combine({'on_unreachable': 'fail'}) }}"
      loop: "{{ __esxi_gpu_groups.driver }}"
      loop_control: &each_group
        loop_var: esxi_gpu_group
        label: "{{ __esxi_gpu_batch.label }}"
      when: __esxi_gpu_batch.reboots and __esxi_gpu_batch.moids | intersect(esxi_gpu_group.hosts) | length > 0
      register: __esxi_gpu_installed

    - name: Set the graphics type again after the driver installation on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.gpu_graphics:
        esxi_hostname: "{{ __esxi_gpu_batch.moids | select('in', esxi_gpu_group.hosts) | list }}"
      vars:
        __gpuops_options: "{{ esxi_gpu_group.options }}"
      loop: "{{ [] if __esxi_gpu_installed is skipped else __esxi_gpu_groups.graphics }}"
      loop_control: *each_group
      when: __esxi_gpu_batch.moids | intersect(esxi_gpu_group.hosts) | length > 0

    - name: Reboot if needed, and check that the GPUs are back on {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.host_reboot:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        purpose: rollout
        verify_devices: true
        take_over: "{{ __esxi_gpu_rollout.take_over }}"
        timeout: "{{ __esxi_gpu_rollout.reboot_timeout }}"
      when: __esxi_gpu_batch.reboots
      register: __esxi_gpu_rebooted

    - name: Exit maintenance mode, and wait for the drained nodes of {{ __esxi_gpu_batch.label }}
      gpuops.vsphere.host_maintenance:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        state: absent
        purpose: rollout
        take_over: "{{ __esxi_gpu_rollout.take_over }}"
        timeout: "{{ __esxi_gpu_rollout.maintenance_timeout }}"

    - name: Record the changes to {{ __esxi_gpu_batch.label }}
      ansible.builtin.set_fact:
        __esxi_gpu_finished: "{{ __esxi_gpu_finished + [__esxi_gpu_batch | combine(__esxi_gpu_happened)] }}"
      vars:
        __esxi_gpu_happened:
          outages: "{{ __esxi_gpu_entered.outages | default([]) }}"
          migrations: "{{ __esxi_gpu_entered.migrations | default([]) }}"
          # gpu_driver may have made the planned reboot, and host_reboot one that was not planned, or none.
          rebooted: >-
            {{ __esxi_gpu_batch.rebooted | reject('in', __esxi_gpu_batch.may_be_spared) | list
            + __esxi_gpu_rebooted.hosts | default([]) | selectattr('rebooted') | map(attribute='name') | list }}

  rescue:
    - name: Release the hosts' leases, so that the next run does not have to wait
      gpuops.vsphere.host_maintenance:
        esxi_hostname: "{{ __esxi_gpu_batch.moids }}"
        state: released
        purpose: rollout
        take_over: "{{ __esxi_gpu_rollout.take_over }}"
      failed_when: false
      register: __esxi_gpu_released

    - name: Stop the rollout
      ansible.builtin.import_tasks: stop.yml
      vars:
        __esxi_gpu_stopped_at:
          batch: "{{ __esxi_gpu_batch.label }}"
          outages: "{{ __esxi_gpu_entered.outages | default([]) }}"
          migrations: "{{ __esxi_gpu_entered.migrations | default([]) }}"
          released: "{{ __esxi_gpu_released }}"

- name: Run esxi_gpu_after_batch for {{ __esxi_gpu_batch.label }}
  ansible.builtin.include_tasks: hook.yml
  vars:
    __esxi_gpu_hook: "{{ __esxi_gpu_batch.rollout.after_batch }}"
  when: __esxi_gpu_batch.rollout.after_batch is truthy
