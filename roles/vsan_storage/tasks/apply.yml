---
# The loop is over indexes, because Ansible prints loop items and the options may contain a password.
- name: Configure each storage policy and bind it to its namespaces
  gpuops.vsphere.vsan_policy:
    name: "{{ __gpuops_options.name }}"
  vars:
    __gpuops_options: "{{ __vsan_storage_calls.policies[vsan_storage_item] }}"
  loop: "{{ range(__vsan_storage_calls.policies | length) | list }}"
  loop_control:
    loop_var: vsan_storage_item
    label: "{{ __gpuops_options.name }}"
  register: __vsan_storage_policies

- name: Set TRIM/UNMAP, the file service and file volumes
  gpuops.vsphere.vsan_services:
  vars:
    __gpuops_options: "{{ __vsan_storage_calls.services }}"
  when: __vsan_storage_calls.services is not none
  register: __vsan_storage_services

- name: Check that a test claim in the Kubernetes cluster gets a volume
  gpuops.vsphere.volume_validate:
  vars:
    __gpuops_options: "{{ __vsan_storage_calls.validation }}"
  when: __vsan_storage_calls.validation is not none
  register: __vsan_storage_validated

- name: Record the result
  ansible.builtin.set_fact:
    vsan_storage_result:
      changes: "{{ __vsan_storage_done | map(attribute='changes') | flatten }}"
      unmet: "{{ __vsan_storage_done | selectattr('unmet', 'defined') | map(attribute='unmet') | flatten }}"
      policies: "{{ __vsan_storage_each | map(attribute='policy') | select | list }}"
      policies_bound: >-
        {{ __vsan_storage_each | selectattr('namespaces_bound') | map(attribute='policy.name') | list }}
      clusters: "{{ [__vsan_storage_services.vsan | default(none)] | flatten }}"
      volumes: "{{ [__vsan_storage_validated.volume | default(none)] | flatten }}"
  vars:
    __vsan_storage_each: "{{ __vsan_storage_policies.results | default([]) }}"
    __vsan_storage_done: >-
      {{ (__vsan_storage_policies.results | default([]) + [__vsan_storage_services, __vsan_storage_validated])
      | reject('skipped') | list }}
