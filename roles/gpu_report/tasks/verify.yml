---
- name: Read the capacity and write the report
  gpuops.vsphere.gpu_capacity_report:
  vars:
    __gpuops_options:
      - "{{ __gpu_report_options }}"
  register: __gpu_report_written
  # The load of working GPUs differs in every run, and a site that has converged must not look changed.
  changed_when:
    - __gpu_report_written.changed
    - not __gpu_report_written.only_load_changed | default(false)

- name: Record the result
  ansible.builtin.set_fact:
    gpu_report_result:
      changes: >-
        {{ __gpu_report_declared.changes | default([])
        + ([] if __gpu_report_written.only_load_changed else __gpu_report_written.changes) }}
      unmet: []
      profiles: "{{ __gpu_report_declared.profiles | default([]) }}"
      capacity: "{{ __gpu_report_written.capacity }}"
      usage: "{{ __gpu_report_written.usage }}"
      files: "{{ __gpu_report_written.files }}"

- name: Show the GPU capacity
  ansible.builtin.debug:
    # Ansible's YAML output folds the long items of a list, and its JSON output cannot show a line break.
    msg: >-
      {{ __gpu_report_lines | join(__gpu_report_newline)
      if lookup('ansible.builtin.config', 'result_format', plugin_type='callback', plugin_name='default') == 'yaml'
      else __gpu_report_lines }}
  vars:
    __gpu_report_newline: "\n"
    __gpu_report_lines: >-
      {{ __gpu_report_written.table
      + (['gpu_report_profiles is ignored, and the figures are estimated. ' ~ __gpu_report_declared.msg]
      if __gpu_report_declared.error_code is defined else []) }}
