---
- name: Publish the summary for AWX and other callers
  ansible.builtin.set_stats:
    data:
      gpuops: "{{ __gpuops_summary }}"
    aggregate: false
  tags: [always]

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __gpuops_summary.lines }}"
  tags: [always]
