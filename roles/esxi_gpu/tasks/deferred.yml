---
# The hosts are evacuated now. This comes before the driver, so that one reboot serves both.
- name: Configure PCI passthrough and SR-IOV on the evacuated hosts
  gpuops.vsphere.gpu_passthrough:
    esxi_hostname: "{{ __esxi_gpu_batch.deferred | select('in', esxi_gpu_group.hosts) | list }}"
    devices: "{{ esxi_gpu_group.options.devices }}"
  vars: &at_once
    __gpuops_options: >-
      {{ esxi_gpu_group.options | combine({'when_in_use': 'fail', 'on_unreachable': 'fail', 'on_no_match': 'skip'}) }}
  loop: "{{ __esxi_gpu_groups.passthrough }}"
  loop_control: &each_group
    loop_var: esxi_gpu_group
    label: "{{ __esxi_gpu_batch.label }}"
  when: __esxi_gpu_batch.deferred | intersect(esxi_gpu_group.hosts) | length > 0

- name: Set the graphics type and the vGPU mode on the evacuated hosts
  gpuops.vsphere.gpu_graphics:
    esxi_hostname: "{{ __esxi_gpu_batch.deferred | select('in', esxi_gpu_group.hosts) | list }}"
  vars: *at_once
  loop: "{{ __esxi_gpu_groups.graphics }}"
  loop_control: *each_group
  when: __esxi_gpu_batch.deferred | intersect(esxi_gpu_group.hosts) | length > 0
