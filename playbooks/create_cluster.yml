---
# ansible-playbook gpuops.vsphere.create_cluster -e @site.yml
- name: Create the VM classes, namespaces and Kubernetes clusters
  ansible.builtin.import_playbook: site.yml
  vars:
    __gpuops_only_roles: [gpu_vm_class, gpu_namespace, tkg_gpu_cluster]
