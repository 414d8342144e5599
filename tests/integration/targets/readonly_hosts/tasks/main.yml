---
- name: What we assume about hosts
  check_mode: true
  environment: "{{ proxy_env }}"
  vars:
    readonly_hosts_with_gpus: "{{ readonly_hosts_found.query_result }}"
  block:
    - name: Read the hosts
      gpuops.vsphere.gpu_info:
        query: "[?state == 'connected' && devices[?kind == 'gpu']]"
      register: readonly_hosts_found

    - name: NVIDIA GPUs are found, with an address, an id and a mode
      ansible.builtin.assert:
        that:
          - readonly_hosts_gpus | length > 0
          - readonly_hosts_gpus | rejectattr('address', 'match', '[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}[.][0-7]$') == []
          - readonly_hosts_gpus | rejectattr('id', 'match', '10de:[0-9a-f]{4}$') == []
          - readonly_hosts_gpus | rejectattr('active_mode') == []
      vars:
        readonly_hosts_gpus: >-
          {{ readonly_hosts_with_gpus | map(attribute='devices') | flatten | selectattr('kind', 'eq', 'gpu') }}

    - name: A host with a GPU in Shared Direct mode lists vGPU profiles, those of its VMs among them
      ansible.builtin.assert:
        quiet: true
        that:
          - item.vgpu_profiles | length > 0
          - >-
            item.devices | map(attribute='vms') | select | flatten | map(attribute='vgpus') | flatten
            | difference(item.vgpu_profiles) == []
      loop: "{{ readonly_hosts_with_gpus }}"
      loop_control:
        label: "{{ item.name }}"
      when: "'shared_direct' in item.devices | map(attribute='active_mode')"

    - name: Declare the assignment policy that each host has
      gpuops.vsphere.gpu_graphics:
        esxi_hostname: "{{ item.moid }}"
        assignment_policy: "{{ item.assignment_policy }}"
      loop: "{{ readonly_hosts_with_gpus | selectattr('assignment_policy') }}"
      loop_control:
        label: "{{ item.name }}"
      register: readonly_hosts_declared
      failed_when: readonly_hosts_declared is failed or readonly_hosts_declared is changed

    - name: Ask which hosts can be emptied
      gpuops.vsphere.host_evacuation_info:
        esxi_hostname: "{{ readonly_hosts_with_gpus | map(attribute='moid') }}"
        query: "[].{host: name, can_evacuate: can_evacuate, blockers: blockers[].[vm.name, reason]}"
      register: readonly_hosts_evacuation

    - name: Compare this with what you know of your hosts
      ansible.builtin.debug:
        var: readonly_hosts_evacuation.query_result
