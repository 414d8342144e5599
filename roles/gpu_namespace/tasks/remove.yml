---
# For the playbook site: the namespaces with state: absent, once the clusters are gone.
- name: Delete each namespace
  gpuops.vsphere.supervisor_namespace:
    assume_deleted_nodes: "{{ __gpuops_removal.vms }}"
  vars:
    __gpuops_options:
      - "{{ __gpu_namespace_scope }}"
      - items: "{{ __gpu_namespace_absent }}"
  register: __gpu_namespace_deleted

- name: Record the deleted namespaces
  ansible.builtin.set_fact:
    __gpuops_removal: "{{ __gpuops_removal | combine(__gpu_namespace_addition, list_merge='append') }}"
  vars:
    __gpu_namespace_addition:
      changes: "{{ __gpu_namespace_deleted.changes }}"
      namespaces: "{{ __gpu_namespace_absent | map(attribute='name') | map('string') | map('trim') | list }}"
