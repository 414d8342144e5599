---
- name: Check the VMs
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab's state
      ansible.builtin.uri:
        url: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_URL') }}/lab/state"
        ca_path: "{{ lookup('ansible.builtin.env', 'VMWARE_CA_PATH') }}"
      register: lab

    - name: Both render VMs stopped before compute VMs took one of their GPUs
      ansible.builtin.assert:
        that:
          - lab.json.events | map(attribute='kind') | list == ['vm_stopped', 'vm_stopped', 'vm_started', 'vm_started']
          - running == ['compute-1', 'compute-2', 'desktop-1']
          - lab.json.vms.values() | map(attribute='hard_stops') | sum == 0
      vars:
        running: "{{ lab.json.vms.values() | selectattr('power_state', '==', 'poweredOn') | map(attribute='name') | sort }}"
