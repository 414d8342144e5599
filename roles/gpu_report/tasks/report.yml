---
- name: Change the profiles
  ansible.builtin.import_tasks: profiles.yml

- name: Say why the profiles were not declared
  ansible.builtin.debug:
    msg: "{{ __gpu_report_refusal }}"
  vars:
    __gpu_report_refusal: "{{ [__gpu_report_declared] | gpuops.vsphere.role_logic('gpu_report.why_not_declared') }}"
  when: __gpu_report_refusal | length > 0

- name: Read the capacity and write the report
  gpuops.vsphere.gpu_capacity_report:
  vars:
    __gpuops_options: "{{ __gpu_report_calls.report }}"
  register: __gpu_report_written

- name: Note the result
  ansible.builtin.set_fact:
    gpu_report_result: >-
      {{ [__gpu_report_declared, __gpu_report_written]
      | gpuops.vsphere.role_logic('common.outcome', profiles='profile', capacity='capacity', files='files') }}

- name: Show the GPU capacity
  ansible.builtin.debug:
    # Ansible's YAML output folds the long items of a list, and its JSON output cannot show a line break.
    msg: "{{ __gpu_report_written.table | join('\n') if __gpu_report_output == 'yaml' else __gpu_report_written.table }}"
  vars:
    __gpu_report_output: >-
      {{ lookup('ansible.builtin.config', 'result_format',
      plugin_type='callback', plugin_name='default', errors='ignore') }}
