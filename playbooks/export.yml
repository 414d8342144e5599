---
# ansible-playbook gpuops.vsphere.export [-e gpuops_export_dest=estate] [-e gpuops_export_anonymize=true]
- name: Check that --limit includes localhost
  ansible.builtin.import_playbook: plays/limit.yml

- name: Export the GPU configuration of the vCenter
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    __gpuops_summary:
      lines: >-
        {{ ['Site file: ' ~ __gpuops_exported.site_file, 'Snapshot: ' ~ __gpuops_exported.snapshot]
        + (['Neither file was written, because this is check mode.'] if ansible_check_mode else [])
        + ['Not seen: '] | product(__gpuops_exported.not_seen) | map('join') | list
        + __gpuops_exported.left_out[:20]
        + (['Comments in the site file list the other objects left out.'] if __gpuops_exported.left_out[20:] else []) }}
      changed: "{{ __gpuops_exported.changed }}"
      changes: "{{ __gpuops_exported.changes }}"
      # A workflow passes the summary on as variables, so it takes at most 100 rows of each list.
      export:
        site_file: "{{ __gpuops_exported.site_file }}"
        snapshot: "{{ __gpuops_exported.snapshot }}"
        not_seen: "{{ __gpuops_exported.not_seen[:100] }}"
        left_out: "{{ __gpuops_exported.left_out[:100] }}"
  tasks:
    - name: Check the variables
      gpuops.vsphere.site_check:
        roles: []
      tags: [always]

    - name: Read vCenter, and write the site file and the snapshot
      gpuops.vsphere.gpu_export:
        dest: "{{ gpuops_export_dest | default('.') }}"
      vars:
        __gpuops_options:
          - datacenter: "{{ gpuops_vsphere_datacenter | default(none) }}"
            cluster: "{{ gpuops_vsphere_cluster | default(none) }}"
            anonymize: "{{ gpuops_export_anonymize | default(false) }}"
      register: __gpuops_exported
      tags: [always]

    - name: Show and publish the summary
      ansible.builtin.import_tasks: tasks/summary.yml
