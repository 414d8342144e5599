---
- name: Read the site file and the survey
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_cluster: gpu_report_cluster
      survey_vgpu_profiles: gpu_report_vgpu_profiles
      survey_per_host: gpu_report_per_host

- name: Report the GPU capacity
  ansible.builtin.import_playbook: gpuops.vsphere.capacity_report
