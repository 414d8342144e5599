---
- name: Check the library and the namespaces
  ansible.builtin.import_tasks: namespaces.yml

- name: Record whether the library or a namespace has to change
  ansible.builtin.set_fact:
    __gpuops_namespaces_converged: >-
      {{ not (gpu_namespace_result.changes or gpu_namespace_result.unmet or __gpu_namespace_declared.pending) }}

# The site playbook makes this check itself, since an earlier stage may create what is missing.
- name: Stop if a namespace needs a VM class or a library that does not exist
  ansible.builtin.fail:
    msg: "{{ __gpu_namespace_missing | join(' ') }}"
  vars:
    __gpu_namespace_missing: "{{ {'namespaces': gpu_namespace_result} | gpuops.vsphere.role_logic('site.unexplained') }}"
  when:
    - not __gpuops_in_site | default(false)
    - __gpu_namespace_missing | length > 0
