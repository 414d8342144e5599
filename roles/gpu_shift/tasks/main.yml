---
- name: Find the hosts that declare the same
  ansible.builtin.set_fact:
    __gpu_shift_fingerprint: >-
      {{ [__gpu_shift_inputs, gpuops_vcenter_hostname | default(none), gpuops_vcenter_port | default(none)]
      | gpuops.vsphere.role_logic('common.fingerprint') }}
  when: ansible_play_batch | length > 1

- name: Begin the shift
  ansible.builtin.include_tasks:
    file: converge.yml
    apply:
      any_errors_fatal: true
      delegate_to: localhost
      connection: local
      become: false
  when: >-
    inventory_hostname
    | gpuops.vsphere.role_logic('common.acts_for_its_peers', ansible_play_batch, hostvars, '__gpu_shift_fingerprint')

- name: Forget the declaration, in case the role runs again on other hosts
  ansible.builtin.set_fact:
    __gpu_shift_fingerprint: null
  when: ansible_play_batch | length > 1
