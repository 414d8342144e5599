---
# The preflight of the playbook site, which runs in check mode.
- name: Find the hosts
  ansible.builtin.import_tasks: survey.yml

- name: Check the settings and the rollout
  ansible.builtin.import_tasks: configure.yml

- name: Note the result
  ansible.builtin.set_fact:
    esxi_gpu_result: "{{ __esxi_gpu_forecast }}"

- name: Stop, since the later stages would need the hosts rebooted
  ansible.builtin.fail:
    msg: "{{ esxi_gpu_result | gpuops.vsphere.role_logic('site.hosts_left') | join(' ') }} Nothing was changed."
  when: >-
    esxi_gpu_result | gpuops.vsphere.role_logic('esxi_gpu_result.surely_waits', __esxi_gpu_configured, __esxi_gpu_surveys)
