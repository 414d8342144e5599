---
# ansible-inventory -i dynamic -e @vault.yml --ask-vault-pass --graph
plugin: gpuops.vsphere.gpu_hosts
vcenter_name: east
hostname: "{{ vault_east_hostname }}"
username: "{{ vault_east_username }}"
password: "{{ vault_east_password }}"

compose:
  gpu_memory_mb: gpu_host.devices | default([], true) | map(attribute='memory_mb') | select | sum
groups:
  in_maintenance: gpu_host.in_maintenance
keyed_groups:
  - key: gpu_host.version
    prefix: esxi
