---
# Items with state: absent are deleted in reverse order of the stages. Each role adds to __gpuops_removal, so that in
# check mode the next role knows what would already be gone.
- name: Start the list of deleted objects
  ansible.builtin.set_fact:
    __gpuops_removal: {changes: [], missing: [], vms: {}, namespaces: []}
  tags: [clusters, namespaces, classes]

- name: Delete Kubernetes clusters
  ansible.builtin.include_role:
    name: gpuops.vsphere.tkg_gpu_cluster
    tasks_from: remove
    apply:
      tags: [clusters]
  when: "'tkg_gpu_cluster_clusters' in __gpuops_checked.with_absent_items"
  tags: [clusters]

- name: Delete vSphere Namespaces
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_namespace
    tasks_from: remove
    apply:
      tags: [namespaces]
  when: "'gpu_namespace_namespaces' in __gpuops_checked.with_absent_items"
  tags: [namespaces]

- name: Delete VM classes
  ansible.builtin.include_role:
    name: gpuops.vsphere.gpu_vm_class
    tasks_from: remove
    apply:
      tags: [classes]
  when: "'gpu_vm_class_classes' in __gpuops_checked.with_absent_items"
  tags: [classes]
