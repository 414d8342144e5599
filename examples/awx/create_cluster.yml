---
- name: Read the site file and the survey
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_check_slots: tkg_gpu_cluster_check_slots

- name: Create the VM classes, namespaces and Kubernetes clusters
  ansible.builtin.import_playbook: gpuops.vsphere.create_cluster
