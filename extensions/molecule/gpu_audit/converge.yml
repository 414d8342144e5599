---
- name: Audit hosts that are not prepared yet
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  vars:
    gpuops_vsphere_cluster: GPU Cluster
    gpu_vm_class_classes:
      - {name: l4-12c, cpu_count: 8, memory_mb: 32768, vgpus: [nvidia_l4-12c]}
  tasks:
    - name: Let the audit fail
      block:
        - name: Audit
          ansible.builtin.include_role:
            name: gpuops.vsphere.gpu_audit
          vars:
            gpu_audit_dest: "{{ scratch }}"
            gpu_audit_fail_on: error
      rescue:
        - name: Keep the reason
          ansible.builtin.set_fact:
            reason: "{{ ansible_failed_result.msg }}"

    - name: It failed on the first broken link
      ansible.builtin.assert:
        that:
          - reason == gpu_audit_result.failure
          - reason is search('The first is host.mode, on host esx01.example.com')
