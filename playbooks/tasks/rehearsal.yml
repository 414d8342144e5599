---
# Goes through the stages that the site file declares, in check mode. With --check, this is the whole run.
- name: Check the variables
  gpuops.vsphere.site_check:
    roles: "{{ __gpuops_stages | gpuops.vsphere.role_logic('stages.roles') }}"
  register: __gpuops_checked
  tags: [always]

- name: Check the ESXi hosts
  ansible.builtin.include_role:
    name: gpuops.vsphere.esxi_gpu
    tasks_from: "{{ __gpuops_first_pass.hosts.tasks }}"
    apply:
      tags: [hosts]
  when: __gpuops_first_pass.hosts.declared
  register: __gpuops_hosts_checked
  tags: [hosts]

- name: Check the VM classes
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_vm_class
    tasks_from: "{{ __gpuops_first_pass.classes.tasks }}"
    apply:
      tags: [classes]
  when: __gpuops_first_pass.classes.declared
  register: __gpuops_classes_checked
  tags: [classes]

- name: Check the vSphere Namespaces
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_namespace
    tasks_from: "{{ __gpuops_first_pass.namespaces.tasks }}"
    apply:
      tags: [namespaces]
  when: __gpuops_first_pass.namespaces.declared
  register: __gpuops_namespaces_checked
  tags: [namespaces]

- name: Check the Kubernetes clusters
  ansible.builtin.include_role:
    name: gpuops.vsphere.tkg_gpu_cluster
    tasks_from: "{{ __gpuops_first_pass.clusters.tasks }}"
    apply:
      tags: [clusters]
  when: __gpuops_first_pass.clusters.declared
  register: __gpuops_clusters_checked
  tags: [clusters]

- name: Check the capacity report
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_report
    tasks_from: "{{ __gpuops_first_pass.report.tasks }}"
    apply:
      tags: [report]
  when:
    - "'report' in __gpuops_stages"
    - >-
      __gpuops_first_pass.report.declared
      or not tkg_gpu_cluster_clusters | default(none) | gpuops.vsphere.role_logic('clusters.are_all_standalone')
  register: __gpuops_report_checked
  tags: [report]

- name: Stop, since something is missing that no stage would create
  ansible.builtin.fail:
    msg: "{{ __gpuops_unexplained | join(' ') }}"
  vars:
    __gpuops_unexplained: "{{ __gpuops_results | gpuops.vsphere.role_logic('site.unexplained') }}"
  when: __gpuops_unexplained | length > 0
  tags: [always]
