---
- name: Read the site file and the survey
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_shift: gpu_shift_name

- name: Switch to a shift
  ansible.builtin.import_playbook: gpuops.vsphere.shift
