---
# The state and the counters of the lab's vCenter.
- name: Read the lab's state
  ansible.builtin.uri:
    url: "{{ lab_env.GPUOPS_LAB_URL }}/lab/state"
    ca_path: "{{ gpuops_vcenter_ca_path }}"
    use_proxy: false
  register: setup_lab_reply

- name: The guard against leaving the lab has come through ansible-test
  ansible.builtin.assert:
    quiet: true
    that: lookup('ansible.builtin.env', 'https_proxy') is match('http://127.0.0.1:')

- name: Keep this reading and the one before
  ansible.builtin.set_fact:
    setup_lab_before: "{{ setup_lab_now | default({}) }}"
    setup_lab_now: "{{ setup_lab_reply.json }}"
