---
# Nothing here disrupts a host: what cannot take effect at once stays pending, and a device in use is deferred.
# A group's options are the user's, such as esxi_gpu_graphics with the overrides of its hosts.
- name: Configure the migration of vGPU VMs
  gpuops.vsphere.vgpu_migration:
  vars:
    __gpuops_options: "{{ esxi_gpu_group.options }}"
  loop: "{{ __esxi_gpu_groups.vgpu_migration }}"
  loop_control: &each_group
    loop_var: esxi_gpu_group
    label: "{{ esxi_gpu_group.label }}"
  register: __esxi_gpu_migration_set

# Before the hosts' settings, since only a real run learns whether vCenter can import a depot.
- name: Save NVIDIA's driver in the cluster's image, and find the hosts that lack it
  gpuops.vsphere.gpu_driver:
    esxi_hostname: "{{ esxi_gpu_group.hosts }}"
  vars:
    __gpuops_options: "{{ esxi_gpu_group.options }}"
  loop: "{{ __esxi_gpu_groups.driver }}"
  loop_control: *each_group
  register: __esxi_gpu_driver_staged

- name: Configure PCI passthrough and SR-IOV
  gpuops.vsphere.gpu_passthrough:
    esxi_hostname: "{{ esxi_gpu_group.hosts }}"
    devices: "{{ esxi_gpu_group.options.devices }}"
  vars:
    __gpuops_options: "{{ esxi_gpu_group.options }}"
  loop: "{{ __esxi_gpu_groups.passthrough }}"
  loop_control: *each_group
  register: __esxi_gpu_passthrough_set

# After passthrough, which decides which GPUs have a graphics type.
- name: Set the graphics type of the hosts and their GPUs
  gpuops.vsphere.gpu_graphics:
    esxi_hostname: "{{ esxi_gpu_group.hosts }}"
    assume_passthrough: "{{ __esxi_gpu_passthrough_set.results | default([]) | map(attribute='hosts') | flatten }}"
  vars:
    __gpuops_options: "{{ esxi_gpu_group.options }}"
  loop: "{{ __esxi_gpu_groups.graphics }}"
  loop_control: *each_group
  register: __esxi_gpu_graphics_set

- name: Check that the hosts can be evacuated, and plan the batches
  gpuops.vsphere.host_rollout_info:
    pending: "{{ __esxi_gpu_to_take_down }}"
    assume_hosts: "{{ __esxi_gpu_rows }}"
    max_unavailable: "{{ esxi_gpu_rollout.max_unavailable }}"
    pinned_vms: "{{ esxi_gpu_rollout.pinned_vms }}"
    drain_nodes: "{{ esxi_gpu_rollout.drain_nodes }}"
    assume_vgpu_migration: "{{ esxi_gpu_rollout.vgpu_migration }}"
    take_over: "{{ esxi_gpu_rollout.take_over }}"
    timeout: "{{ esxi_gpu_rollout.reboot_timeout }}"
  vars:
    __gpuops_options: "{{ esxi_gpu_rollout.search | combine({'vsan_mode': esxi_gpu_rollout.vsan_mode}) }}"
    __esxi_gpu_rows: >-
      {{ __esxi_gpu_configured | map(attribute='hosts', default=[]) | flatten
      | selectattr('moid', 'in', esxi_gpu_rollout.hosts) | list }}
    __esxi_gpu_to_take_down: >-
      {{ (__esxi_gpu_rows | selectattr('reboot_required') | list
      + __esxi_gpu_rows | selectattr('deferred', 'defined') | selectattr('deferred') | list)
      | map(attribute='moid') | list }}
  loop: "{{ __esxi_gpu_groups.rollouts | selectattr('allow_reboot') | list }}"
  loop_control:
    loop_var: esxi_gpu_rollout
    label: "{{ esxi_gpu_rollout.label }}"
  when: esxi_gpu_rollout.interrupted or __esxi_gpu_to_take_down | length > 0
  register: __esxi_gpu_plans
