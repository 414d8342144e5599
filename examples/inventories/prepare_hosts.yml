---
# With either inventory, static or dynamic:
#
#   ansible-playbook -i static prepare_hosts.yml -e @vault.yml --ask-vault-pass --check --diff
#   ansible-playbook -i static prepare_hosts.yml -e @vault.yml --ask-vault-pass --limit west --tags hosts
- name: Prepare the GPU hosts of every vCenter, and report their capacity
  hosts: gpu_hosts
  gather_facts: false
  roles:
    - gpuops.vsphere.esxi_gpu  # tag: hosts
    - gpuops.vsphere.gpu_report  # tag: report; once for each vCenter
