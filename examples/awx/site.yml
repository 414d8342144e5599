---
- name: Read the site file and the survey
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_hosts: esxi_gpu_hosts
      survey_allow_reboot: esxi_gpu_allow_reboot
      survey_max_unavailable: esxi_gpu_max_unavailable
      survey_pinned_vms: esxi_gpu_pinned_vms
      survey_take_over: esxi_gpu_take_over

- name: Apply the site file
  ansible.builtin.import_playbook: gpuops.vsphere.site
