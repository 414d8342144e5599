---
- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: Plan passthrough on a host that needs a reboot for it
  gpuops.vsphere.gpu_passthrough: &passthrough
    esxi_hostname: ESX03.example.com
    devices: [{device: "0x15B3:0x101D", label: rdma}]
  check_mode: true
  register: hosts_planned

- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: Check mode predicted a change and wrote nothing
  ansible.builtin.assert:
    that:
      - hosts_planned is changed and hosts_planned.reboot_required
      - setup_lab_now.write_count == setup_lab_before.write_count

- name: Set passthrough
  gpuops.vsphere.gpu_passthrough: *passthrough
  register: hosts_changed

- name: Set graphics
  gpuops.vsphere.gpu_graphics: &graphics
    esxi_hostname: esx03.example.com
    graphics_type: shared_direct

- name: Ask whether the host can be emptied
  gpuops.vsphere.host_evacuation_info:
    esxi_hostname: esx03.example.com
  register: hosts_evacuation

- name: Enter maintenance mode
  gpuops.vsphere.host_maintenance:
    esxi_hostname: esx03.example.com

- name: Reboot in the background
  gpuops.vsphere.host_reboot:
    esxi_hostname: esx03.example.com
    verify_devices: true
  async: 300
  poll: 1

- name: Leave maintenance mode
  gpuops.vsphere.host_maintenance:
    esxi_hostname: esx03.example.com
    state: absent

- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: Set passthrough again
  gpuops.vsphere.gpu_passthrough: *passthrough

- name: Set graphics again
  gpuops.vsphere.gpu_graphics: *graphics

- name: Read the modes
  gpuops.vsphere.gpu_info:
    esxi_hostname: esx03.example.com
    query: "[0].devices[?id != '8086:1521'].active_mode"
  register: hosts_modes

- name: Give an address that YAML reads as a number
  gpuops.vsphere.gpu_passthrough:
    esxi_hostname: esx03.example.com
    devices: "{{ '[0000:41:00.0]' | from_yaml }}"
  failed_when: false
  register: hosts_refused

- name: Look at the lab
  ansible.builtin.import_role:
    name: setup_lab

- name: One reboot made it active, and the rest wrote nothing
  ansible.builtin.assert:
    that:
      - hosts_changed.changes == hosts_planned.changes
      - hosts_evacuation.hosts[0].can_evacuate
      - setup_lab_now.reboots['esx03.example.com'] == 1
      - not setup_lab_now.hosts['esx03.example.com'].in_maintenance
      - hosts_modes.query_result == ['shared_direct', 'shared_direct', 'passthrough']
      - hosts_refused.error_code == 'invalid_input' and 'quotes' in hosts_refused.msg
      - setup_lab_now.write_count == setup_lab_before.write_count
      - setup_lab_now.open_sessions == 0
