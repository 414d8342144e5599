---
# apply.yml is a role's whole work. verify.yml is what is left of it where the preflight found nothing to change.
- name: Prepare the ESXi hosts
  ansible.builtin.include_role:
    name: gpuops.vsphere.esxi_gpu
    tasks_from: apply
    apply:
      tags: [hosts]
  when: __gpuops_has_hosts and __gpuops_apply_hosts
  tags: [hosts]

- name: Declare the VM classes
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_vm_class
    tasks_from: apply
    apply:
      tags: [classes]
  when: __gpuops_has_classes and __gpuops_apply_classes
  tags: [classes]

- name: Declare the vSphere Namespaces, and prove access
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_namespace
    tasks_from: "{{ 'apply' if __gpuops_apply_namespaces else 'verify' }}"
    apply:
      tags: [namespaces]
  when: __gpuops_has_namespaces
  tags: [namespaces]

- name: Declare the Kubernetes clusters, and validate their GPUs
  ansible.builtin.include_role:
    name: gpuops.vsphere.tkg_gpu_cluster
    tasks_from: "{{ 'apply' if __gpuops_apply_clusters else 'verify' }}"
    apply:
      tags: [clusters]
  when: __gpuops_has_clusters
  tags: [clusters]

- name: Delete what is marked as absent, in reverse order
  ansible.builtin.include_tasks: removals.yml
  when: __gpuops_removal.changes | default([]) | length > 0
  tags: [clusters, namespaces, classes]

- name: Report the capacity
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_report
    tasks_from: "{{ 'apply' if __gpuops_apply_report else 'verify' }}"
    apply:
      tags: [report]
  when: __gpuops_has_report
  tags: [report]
