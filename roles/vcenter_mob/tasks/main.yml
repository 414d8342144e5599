---
- name: Note which appliance each host of the play means
  ansible.builtin.set_fact:
    __vcenter_mob_host: "{{ vcenter_mob_host | trim }}"

- name: Configure each appliance once
  ansible.builtin.include_tasks: configure.yml
  when: __vcenter_mob_hosts.index(__vcenter_mob_host) == ansible_play_batch.index(inventory_hostname)
  vars:
    __vcenter_mob_hosts: "{{ ansible_play_batch | map('extract', hostvars) | map(attribute='__vcenter_mob_host', default='') | list }}"
