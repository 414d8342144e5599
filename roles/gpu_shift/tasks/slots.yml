---
# An account that may edit clusters need not see hosts, so a read that fails here ends as a warning.
- name: Read the devices of the VM classes
  gpuops.vsphere.vm_class_info:
  vars:
    __gpuops_options: "{{ __gpu_shift_place.vcenter }}"
  register: __gpu_shift_classes
  failed_when: false

- name: Find the vSphere clusters of the namespace
  gpuops.vsphere.supervisor_info:
  vars:
    __gpuops_options: "{{ __gpu_shift_place.vcenter }}"
  register: __gpu_shift_supervisors
  failed_when: false

- name: Read the free GPU slots for {{ __gpu_shift_place.label }}
  gpuops.vsphere.dpp_capacity:
  vars:
    __gpuops_options: "{{ __gpu_shift_capacity_call }}"
  when: __gpu_shift_capacity_call | length > 0
  register: __gpu_shift_capacity
  failed_when: false

- name: Warn that the nodes may find no room
  ansible.builtin.debug:
    msg: "{{ __gpu_shift_verdict.warnings }}"
  when: __gpu_shift_verdict.warnings | length > 0 and not __gpuops_rehearsing | default(false)

- name: Stop, since the nodes would find no room
  ansible.builtin.fail:
    msg: "{{ __gpu_shift_verdict.failure }}"
  when: __gpu_shift_verdict.failure is not none
