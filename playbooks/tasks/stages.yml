---
# Runs those of __gpuops_stages that the site file declares.
- name: Prepare the ESXi hosts
  ansible.builtin.include_role:
    name: gpuops.vsphere.esxi_gpu
  when: "'hosts' in __gpuops_stages and __gpuops_declared.hosts"

- name: Stop, since the later stages need the hosts rebooted
  ansible.builtin.fail:
    msg: "{{ esxi_gpu_result | gpuops.vsphere.role_logic('site.hosts_left') | join(' ') }}"
  when:
    - "'hosts' in __gpuops_stages and __gpuops_results.hosts.pending | default([]) | length > 0"
    - not __gpuops_rehearsing | default(false)

- name: Declare the VM classes
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_vm_class
  when: "'classes' in __gpuops_stages and __gpuops_declared.classes"

- name: Declare the vSphere Namespaces
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_namespace
  when: "'namespaces' in __gpuops_stages and __gpuops_declared.namespaces"

- name: Bring up the Kubernetes clusters
  ansible.builtin.include_role:
    name: gpuops.vsphere.tkg_gpu_cluster
  when: "'clusters' in __gpuops_stages and __gpuops_declared.clusters"

- name: Report the GPU capacity
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_report
  when: "'report' in __gpuops_stages and not __gpuops_needs_no_vcenter"

- name: Stop, since something is missing that no stage would create
  ansible.builtin.fail:
    msg: "{{ __gpuops_unexplained | join(' ') }}"
  vars:
    __gpuops_unexplained: "{{ __gpuops_results | gpuops.vsphere.role_logic('site.unexplained') }}"
  when: __gpuops_unexplained | length > 0
