---
- name: Read the site file and the survey
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_confirm_delete: tkg_gpu_cluster_confirm_delete

- name: Delete one Kubernetes cluster
  ansible.builtin.import_playbook: gpuops.vsphere.delete_cluster
