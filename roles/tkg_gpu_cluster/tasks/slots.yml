---
# An account that may edit clusters need not see hosts, so a read that fails here ends as a warning.
- name: Read the devices of the VM classes
  gpuops.vsphere.vm_class_info:
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_vcenter }}"
  register: __tkg_gpu_cluster_classes_read
  failed_when: false

- name: Stop, since NVIDIA's driver would not run on the new nodes
  ansible.builtin.fail:
    msg: "{{ __tkg_gpu_cluster_wrong_nodes | join(' ') }}"
  vars:
    __tkg_gpu_cluster_wrong_nodes: >-
      {{ __tkg_gpu_cluster_current | gpuops.vsphere.role_logic('gpu_slots.wrong_nodes',
      __tkg_gpu_cluster_planned.node_changes, __tkg_gpu_cluster_classes) }}
  when: __tkg_gpu_cluster_wrong_nodes | length > 0

# A dry run cannot count the slots of hosts that an earlier stage has yet to prepare.
- name: Count the free slots
  when: not __tkg_gpu_cluster_is_dry or esxi_gpu_result | default({}) | gpuops.vsphere.role_logic('esxi_gpu.is_settled')
  block:
    - name: Find the vSphere clusters of the namespace
      gpuops.vsphere.supervisor_info:
      vars:
        __gpuops_options: "{{ __tkg_gpu_cluster_vcenter }}"
      register: __tkg_gpu_cluster_supervisors
      failed_when: false

    - name: Read the free GPU slots for {{ __tkg_gpu_cluster_current.name }}
      gpuops.vsphere.dpp_capacity:
      vars:
        __gpuops_options: "{{ __tkg_gpu_cluster_capacity_call }}"
      when: __tkg_gpu_cluster_capacity_call | length > 0
      register: __tkg_gpu_cluster_capacity
      failed_when: false

    - name: Warn that the nodes may find no room
      ansible.builtin.debug:
        msg: "{{ __tkg_gpu_cluster_verdict.warnings }}"
      when: __tkg_gpu_cluster_verdict.warnings | length > 0 and not __gpuops_rehearsing | default(false)

    - name: Stop, since the nodes would find no room
      ansible.builtin.fail:
        msg: "{{ __tkg_gpu_cluster_verdict.failure }}"
      when: __tkg_gpu_cluster_verdict.failure is not none
