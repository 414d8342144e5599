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

    - name: The class has both devices and all its memory reserved
      ansible.builtin.assert:
        that:
          - "stored.devices.vgpu_devices == [{'profile_name': 'nvidia_l4-12c'}]"
          - >-
            stored.devices.dynamic_direct_path_IO_devices
            == [{'vendor_id': 5555, 'device_id': 4125, 'custom_label': 'rdma'}]
          - stored.memory_reservation == 100
      vars:
        stored: "{{ lab.json.vm_classes['l4-12c-rdma'] }}"
