---
# For the playbook site: the classes with state: absent, once the namespaces are gone or have unbound them.
- name: Delete each VM class
  gpuops.vsphere.vm_class_pci:
    assume_bindings: >-
      {{ gpu_namespace_result.namespaces | default([]) | items2dict(key_name='name', value_name='vm_classes')
      | combine(dict(__gpuops_removal.namespaces | product([[]]))) }}
  vars:
    __gpuops_options:
      - datacenter: "{{ gpu_vm_class_datacenter }}"
        cluster: "{{ gpu_vm_class_cluster }}"
        items: "{{ __gpu_vm_class_absent }}"
  register: __gpu_vm_class_deleted

- name: Record the deleted VM classes
  ansible.builtin.set_fact:
    __gpuops_removal: >-
      {{ __gpuops_removal | combine({'changes': __gpu_vm_class_deleted.changes}, list_merge='append') }}
