---
# A role's apply.yml does all of its work. If the preflight found nothing to change, only its verify.yml runs.
- name: Prepare the ESXi hosts
  ansible.builtin.include_role:
    name: gpuops.vsphere.esxi_gpu
    tasks_from: apply
    apply:
      tags: [hosts]
  when: __gpuops_has_hosts and __gpuops_apply_hosts
  tags: [hosts]

- name: Create or update the VM classes
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_vm_class
    tasks_from: apply
    apply:
      tags: [classes]
  when: __gpuops_has_classes and __gpuops_apply_classes
  tags: [classes]

- name: Create or update the vSphere Namespaces, and test the login
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_namespace
    tasks_from: "{{ 'apply' if __gpuops_apply_namespaces else 'verify' }}"
    apply:
      tags: [namespaces]
  when: __gpuops_has_namespaces
  tags: [namespaces]

- name: Create or update the Kubernetes clusters, and validate their GPUs
  ansible.builtin.include_role:
    name: gpuops.vsphere.tkg_gpu_cluster
    tasks_from: "{{ 'apply' if __gpuops_apply_clusters else 'verify' }}"
    apply:
      tags: [clusters]
  when: __gpuops_has_clusters
  tags: [clusters]

- name: Delete the clusters, namespaces and VM classes that are marked as absent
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
