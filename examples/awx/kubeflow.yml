---
- name: Read the site file and the survey
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_cluster: kubeflow_cluster

- name: Let the same answer choose the vSAN cluster
  ansible.builtin.import_playbook: common/read_site.yml
  vars:
    answers:
      survey_cluster: vsan_storage_cluster

- name: Install Kubeflow and its storage
  ansible.builtin.import_playbook: gpuops.vsphere.kubeflow
