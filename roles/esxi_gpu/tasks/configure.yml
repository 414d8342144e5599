---
# Nothing here disrupts a host: what cannot take effect at once stays pending.
- name: Let vGPU VMs move between hosts
  gpuops.vsphere.vgpu_migration:
  vars:
    __gpuops_options: "{{ esxi_gpu_call }}"
  register: __esxi_gpu_migration_set
  loop: "{{ __esxi_gpu_calls.vgpu_migration }}"
  loop_control:
    loop_var: esxi_gpu_call
    label: "{{ esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"

# Before the hosts' settings, since only a real run learns whether vCenter can import a depot.
- name: Find the hosts that lack NVIDIA's driver
  gpuops.vsphere.gpu_driver:
  vars:
    __gpuops_options: "{{ esxi_gpu_call }}"
  register: __esxi_gpu_driver_staged
  loop: "{{ __esxi_gpu_calls.driver }}"
  loop_control:
    loop_var: esxi_gpu_call
    label: "{{ esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"

- name: Hand PCI devices to VMs
  gpuops.vsphere.gpu_passthrough:
    devices: "{{ esxi_gpu_call.devices }}"
  vars:
    __gpuops_options: "{{ esxi_gpu_call }}"
  register: __esxi_gpu_passthrough_set
  loop: "{{ __esxi_gpu_calls.passthrough }}"
  loop_control:
    loop_var: esxi_gpu_call
    label: "{{ esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"

# After passthrough, which decides which GPUs have a graphics type.
- name: Set the graphics type of the hosts and their GPUs
  gpuops.vsphere.gpu_graphics:
    assume_passthrough: >-
      {{ __esxi_gpu_passthrough_set | gpuops.vsphere.role_logic('esxi_gpu.passthrough_of', esxi_gpu_call) }}
  vars:
    __gpuops_options: "{{ esxi_gpu_call }}"
  register: __esxi_gpu_graphics_set
  loop: "{{ __esxi_gpu_calls.graphics }}"
  loop_control:
    loop_var: esxi_gpu_call
    label: "{{ esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"

- name: Check that every host that needs a reboot can be evacuated, and plan the order
  gpuops.vsphere.host_rollout_info:
  vars:
    __gpuops_options: "{{ esxi_gpu_call }}"
  register: __esxi_gpu_plans
  loop: "{{ __esxi_gpu_planning | gpuops.vsphere.role_logic('esxi_gpu.options_of') }}"
  loop_control:
    loop_var: esxi_gpu_call
    label: "{{ esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"
