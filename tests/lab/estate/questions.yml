---
# What `make probe` asks both the real vCenter and the lab. Every task only reads.
- name: Ask the questions
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Read the hosts
      gpuops.vsphere.gpu_info:
      register: gpu_info
      failed_when: false

    - name: Read the capacity
      gpuops.vsphere.dpp_capacity:
        per_host: true
      register: dpp_capacity
      failed_when: false

    - name: Read what blocks maintenance mode
      gpuops.vsphere.host_evacuation_info:
        vsan_check: false
        drs_check: false
      register: host_evacuation_info
      failed_when: false

    - name: Read the VM classes
      gpuops.vsphere.vm_class_info:
      register: vm_class_info
      failed_when: false

    - name: Keep the answers
      ansible.builtin.copy:
        dest: "{{ answers_dest }}"
        content: "{{ answers | to_json }}"
        mode: "0600"
      vars:
        answers:
          gpu_info: "{{ gpu_info }}"
          dpp_capacity: "{{ dpp_capacity }}"
          host_evacuation_info: "{{ host_evacuation_info }}"
          vm_class_info: "{{ vm_class_info }}"
