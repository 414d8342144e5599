---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab's state
      ansible.builtin.uri:
        url: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_URL') }}/lab/state"
        ca_path: "{{ lookup('ansible.builtin.env', 'VMWARE_CA_PATH') }}"
        use_proxy: false
      register: lab

    - name: Only the hosts that cannot rebind were rebooted, once each
      ansible.builtin.assert:
        that:
          - "lab.json.reboots == {'esx03.example.com': 1, 'esx04.example.com': 1}"
          - lab.json.hosts.values() | selectattr('in_maintenance') | list == []
          - lab.json.hosts.values() | map(attribute='default_graphics_type') | unique == ['sharedDirect']
          - lab.json.hosts.values() | map(attribute='devices') | flatten | selectattr('passthrough_active') | length == 4
          - lab.json.open_sessions == 0
