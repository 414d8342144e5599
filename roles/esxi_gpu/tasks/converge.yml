---
- name: Find the hosts
  ansible.builtin.import_tasks: survey.yml

- name: Check the settings and the rollout before changing anything
  ansible.builtin.include_tasks:
    file: configure.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when: not (__esxi_gpu_check_mode or __gpuops_site_rehearses | default(false))

- name: Show what a real run would do
  ansible.builtin.include_tasks: predict.yml
  when: __esxi_gpu_check_mode

- name: Change the hosts
  ansible.builtin.include_tasks: change.yml
  when: not __esxi_gpu_check_mode

- name: Report the hosts that still need a reboot
  ansible.builtin.debug:
    msg: "{{ esxi_gpu_result | gpuops.vsphere.role_logic('site.hosts_left') }}"
  when: esxi_gpu_result.pending | length > 0 or esxi_gpu_result.hosts_skipped | length > 0

- name: Stop, since the later stages need the hosts rebooted
  ansible.builtin.fail:
    msg: "{{ esxi_gpu_result | gpuops.vsphere.role_logic('site.hosts_left') | join(' ') }}"
  when: __gpuops_site_rehearses | default(false) and esxi_gpu_result.pending | length > 0
