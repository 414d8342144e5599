---
# Goes through the stages that the site file declares, in check mode. With --check, this is the whole run.
# The includes' arguments use no variable of this play: ansible-core 2.16 registers them unrendered, and the next
# play would take a result that it cannot render for a stage that did not run.
- name: Check the variables
  gpuops.vsphere.site_check:
    roles: "{{ __gpuops_stages | gpuops.vsphere.role_logic('stages.roles') }}"
  register: __gpuops_checked
  tags: [always]

- name: Check the ESXi hosts
  ansible.builtin.include_role:
    name: gpuops.vsphere.esxi_gpu
    tasks_from: "{{ 'hosts' | gpuops.vsphere.role_logic('stages.first_tasks', ansible_check_mode) }}"
    apply:
      tags: [hosts]
  when: __gpuops_declared.hosts
  register: __gpuops_hosts_checked
  tags: [hosts]

- name: Check the VM classes
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_vm_class
    tasks_from: "{{ 'classes' | gpuops.vsphere.role_logic('stages.first_tasks', ansible_check_mode) }}"
    apply:
      tags: [classes]
  when: __gpuops_declared.classes
  register: __gpuops_classes_checked
  tags: [classes]

- name: Check the vSphere Namespaces
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_namespace
    tasks_from: "{{ 'namespaces' | gpuops.vsphere.role_logic('stages.first_tasks', ansible_check_mode) }}"
    apply:
      tags: [namespaces]
  when: __gpuops_declared.namespaces
  register: __gpuops_namespaces_checked
  tags: [namespaces]

- name: Check the Kubernetes clusters
  ansible.builtin.include_role:
    name: gpuops.vsphere.tkg_gpu_cluster
    tasks_from: "{{ 'clusters' | gpuops.vsphere.role_logic('stages.first_tasks', ansible_check_mode) }}"
    apply:
      tags: [clusters]
  when: __gpuops_declared.clusters
  register: __gpuops_clusters_checked
  tags: [clusters]

- name: Check the capacity report
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_report
    tasks_from: "{{ 'report' | gpuops.vsphere.role_logic('stages.first_tasks', ansible_check_mode) }}"
    apply:
      tags: [report]
  when:
    - "'report' in __gpuops_stages"
    - >-
      __gpuops_declared.report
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
