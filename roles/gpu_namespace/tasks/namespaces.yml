---
- name: Subscribe the Supervisor to Kubernetes releases
  gpuops.vsphere.supervisor_library:
  vars:
    __gpuops_options:
      - "{{ __gpu_namespace_scope }}"
      - "{{ gpu_namespace_library }}"
  when: __gpu_namespace_has_library
  register: __gpu_namespace_subscribed

- name: Bind VM classes, storage and access to each namespace
  gpuops.vsphere.supervisor_namespace:
  vars:
    __gpuops_options:
      - "{{ __gpu_namespace_scope }}"
      - items: "{{ (gpu_namespace_namespaces or []) | reject('in', __gpu_namespace_absent) | list }}"
  register: __gpu_namespace_declared

- name: Record the result
  ansible.builtin.set_fact:
    gpu_namespace_result:
      changes: "{{ __gpu_namespace_subscribed.changes | default([]) + __gpu_namespace_declared.changes }}"
      unmet: "{{ __gpu_namespace_subscribed.unmet | default([]) + __gpu_namespace_declared.unmet }}"
      libraries: "{{ [__gpu_namespace_subscribed.library | default(none)] | select | list }}"
      namespaces: "{{ __gpu_namespace_declared.namespaces }}"
