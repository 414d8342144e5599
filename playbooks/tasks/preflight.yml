---
- name: Check the variables
  gpuops.vsphere.site_check:
    roles: "{{ __gpuops_roles }}"
  register: __gpuops_checked
  tags: [always]

- name: Check the ESXi hosts
  ansible.builtin.include_role:
    name: gpuops.vsphere.esxi_gpu
    tasks_from: "{{ __gpuops_first_pass }}"
    apply:
      tags: [hosts]
  when: __gpuops_has_hosts
  tags: [hosts]

- name: Check the VM classes
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_vm_class
    tasks_from: "{{ __gpuops_first_pass }}"
    apply:
      tags: [classes]
  when: __gpuops_has_classes
  tags: [classes]

- name: Check the vSphere Namespaces
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_namespace
    tasks_from: "{{ __gpuops_first_pass }}"
    apply:
      tags: [namespaces]
  when: __gpuops_has_namespaces
  tags: [namespaces]

- name: Check the Kubernetes clusters
  ansible.builtin.include_role:
    name: gpuops.vsphere.tkg_gpu_cluster
    tasks_from: "{{ __gpuops_first_pass }}"
    apply:
      tags: [clusters]
  when: __gpuops_has_clusters
  tags: [clusters]

- name: Check the items that are marked as absent
  ansible.builtin.include_tasks: removals.yml
  when: __gpuops_checked.with_absent_items | length > 0
  tags: [clusters, namespaces, classes]

- name: Check the capacity report
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_report
    tasks_from: "{{ __gpuops_first_pass }}"
    apply:
      tags: [report]
  when: __gpuops_has_report
  tags: [report]

- name: Stop if a prerequisite is missing that no earlier stage creates
  ansible.builtin.fail:
    msg: "{{ __gpuops_unexplained | join(' ') }}"
  vars:
    __gpuops_unexplained: "{{ __gpuops_results | gpuops.vsphere.role_logic('site.unexplained') }}"
  when: __gpuops_unexplained | length > 0
  tags: [always]
