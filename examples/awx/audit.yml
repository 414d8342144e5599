---
- name: Read the site file and the survey
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_cluster: gpu_audit_cluster
      survey_fail_on: gpu_audit_fail_on
      survey_skip: gpu_audit_skip

- name: Audit the GPU stack
  ansible.builtin.import_playbook: gpuops.vsphere.audit
