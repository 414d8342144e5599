---
- name: What we assume about capacity
  check_mode: true
  environment: "{{ proxy_env }}"
  block:
    - name: Count in the way that this vCenter allows, and by the estimate
      gpuops.vsphere.dpp_capacity:
        per_host: true
        source: "{{ item }}"
        query: "[?scope == 'host' && vgpu_profile && remaining != null].[host, vgpu_profile, consumed, remaining]"
      loop: [auto, estimate]
      register: readonly_capacity_counts

    - name: Wherever the estimate has a figure, it is vCenter's
      ansible.builtin.assert:
        that: readonly_capacity_differing == []
        fail_msg: "Estimated otherwise (host, profile, consumed, remaining): {{ readonly_capacity_differing }}"
        success_msg: "{{ readonly_capacity_counts.results[1].query_result | length }} rows agree."
      vars:
        readonly_capacity_differing: >-
          {{ readonly_capacity_counts.results[1].query_result
          | reject('in', readonly_capacity_counts.results[0].query_result) | list }}
      when: "'vcenter' in readonly_capacity_counts.results[0].capacity | map(attribute='source')"

    - name: Compare those in use with the vSphere Client (host, profile, consumed, remaining)
      ansible.builtin.debug:
        msg: "{{ readonly_capacity_counts.results[0].query_result | selectattr('2') | map('join', ', ') }}"
