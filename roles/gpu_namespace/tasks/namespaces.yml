---
- name: Subscribe the Supervisor to Kubernetes releases
  gpuops.vsphere.supervisor_library:
    name: "{{ __gpu_namespace_calls.library.name }}"
  vars:
    __gpuops_options: "{{ __gpu_namespace_calls.library }}"
  when: __gpu_namespace_calls.library is not none
  register: __gpu_namespace_subscribed

- name: Bind VM classes, storage and access to each namespace
  gpuops.vsphere.supervisor_namespace:
    name: "{{ gpu_namespace_item.name }}"
  vars:
    __gpuops_options: "{{ gpu_namespace_item }}"
  loop: "{{ __gpu_namespace_calls.namespaces }}"
  loop_control:
    loop_var: gpu_namespace_item
    label: "{{ gpu_namespace_item.name }}"
  register: __gpu_namespace_written

- name: Note the result
  ansible.builtin.set_fact:
    gpu_namespace_result: >-
      {{ [__gpu_namespace_subscribed, __gpu_namespace_written]
      | gpuops.vsphere.role_logic('common.outcome', libraries='library', namespaces='namespace') }}
