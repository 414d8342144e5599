---
- name: Check vCenter and the files
  hosts: localhost
  gather_facts: false
  vars_files: [vars/scratch.yml]
  tasks:
    - name: Read the lab's request log
      ansible.builtin.uri:
        url: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_URL') }}/lab/requests"
        ca_path: "{{ lookup('ansible.builtin.env', 'VMWARE_CA_PATH') }}"
      register: lab

    - name: Nothing was written to vCenter, and both files have the findings
      ansible.builtin.assert:
        that:
          - lab.json.request_count > 0
          - lab.json.write_count == 0
          - lab.json.open_sessions == 0
          - report.audit.findings | map(attribute='id') | list == ['host.mode'] * 4 + ['class.exists']
          - lookup('ansible.builtin.file', stem ~ '.html') is search('First broken link. host.mode')
      vars:
        stem: "{{ scratch }}/gpu-audit"
        report: "{{ lookup('ansible.builtin.file', stem ~ '.json') | from_json }}"
