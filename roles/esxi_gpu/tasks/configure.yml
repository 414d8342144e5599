---
# Nothing here disrupts a host: what cannot take effect at once stays pending.
- name: Set the graphics type of the hosts and their GPUs
  gpuops.vsphere.gpu_graphics:
  vars:
    __gpuops_options: "{{ __esxi_gpu_call }}"
  loop: "{{ __esxi_gpu_calls.graphics }}"
  loop_control:
    loop_var: __esxi_gpu_call
    label: "{{ __esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"
  register: __esxi_gpu_graphics_set

- name: Hand PCI devices to VMs
  gpuops.vsphere.gpu_passthrough:
    devices: "{{ __esxi_gpu_call.devices }}"
  vars:
    __gpuops_options: "{{ __esxi_gpu_call }}"
  loop: "{{ __esxi_gpu_calls.passthrough }}"
  loop_control:
    loop_var: __esxi_gpu_call
    label: "{{ __esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"
  register: __esxi_gpu_passthrough_set

- name: Find the hosts that lack NVIDIA's driver
  gpuops.vsphere.gpu_driver:
  vars:
    __gpuops_options: "{{ __esxi_gpu_call }}"
  loop: "{{ __esxi_gpu_calls.driver }}"
  loop_control:
    loop_var: __esxi_gpu_call
    label: "{{ __esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"
  register: __esxi_gpu_driver_staged

- name: Let vGPU VMs move between hosts
  gpuops.vsphere.vgpu_migration:
  vars:
    __gpuops_options: "{{ __esxi_gpu_call }}"
  loop: "{{ __esxi_gpu_calls.vgpu_migration }}"
  loop_control:
    loop_var: __esxi_gpu_call
    label: "{{ __esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"
  register: __esxi_gpu_migration_set
