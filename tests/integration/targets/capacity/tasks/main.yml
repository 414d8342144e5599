---
- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: Find a profile by its name
  gpuops.vsphere.dpp_info:
    names: NEW --> NVIDIA L4-3B profile
  register: capacity_profiles

- name: Ask vCenter and the estimate for its capacity
  gpuops.vsphere.dpp_capacity:
    cluster: VDI Cluster
    names: NEW --> NVIDIA L4-3B profile
    per_host: true
    source: "{{ item }}"
    query: "[].[scope, consumed, remaining, max]"
  loop: [vcenter, estimate]
  register: capacity_answers

- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: One of eight is consumed, on the host and in its cluster
  ansible.builtin.assert:
    that:
      - capacity_profiles.profiles | map(attribute='vgpu_profile') | list == ['nvidia_l4-3b']
      - capacity_answers.results[0].query_result == [['cluster', 1, 7, 8], ['host', 1, 7, 8]]
      - capacity_answers.results[1].query_result == capacity_answers.results[0].query_result
      - capacity_answers.results[0].capacity | map(attribute='unused_reservation') | list == [0, 0]
      - setup_lab_now.write_count == setup_lab_before.write_count
