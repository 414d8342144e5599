---
# The playbook site runs this in check mode, before any of its stages writes.
- name: Find the hosts
  ansible.builtin.import_tasks: find_hosts.yml

- name: Check the settings and the rollout
  ansible.builtin.import_tasks: configure.yml

- name: Record the plan
  ansible.builtin.set_fact:
    esxi_gpu_result: "{{ __esxi_gpu_outcome }}"
    __gpuops_hosts_converged: "{{ not (__esxi_gpu_outcome.changes or __esxi_gpu_outcome.pending) }}"
  vars:
    __esxi_gpu_check_mode: true

- name: Stop, because the later stages would need the hosts to be rebooted
  ansible.builtin.fail:
    msg: "{{ __esxi_gpu_hosts_left | join(' ') }} Nothing was changed."
  vars:
    # The results whose reboot_required is certain: all but those of graphics settings that are yet to be written.
    # A new graphics setting may take effect without a reboot. Only the real run can tell.
    __esxi_gpu_certain: >-
      {{ __esxi_gpu_driver_staged.results | default([]) + __esxi_gpu_passthrough_set.results | default([])
      + __esxi_gpu_graphics_set.results | default([]) | rejectattr('changes') | list }}
  when:
    - esxi_gpu_result.pending | length > 0
    - >-
      __esxi_gpu_certain | selectattr('reboot_required') | list | length > 0
      or __esxi_gpu_groups.rollouts | selectattr('interrupted') | list | length > 0
