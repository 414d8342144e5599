---
plugin: gpuops.vsphere.gpu_hosts
vcenter_name: west
hostname: "{{ vault_west_hostname }}"
username: "{{ vault_west_username }}"
password: "{{ vault_west_password }}"
cluster: GPU Cluster

# vCenter is asked at most every ten minutes, or with --flush-cache.
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/gpu_hosts
cache_timeout: 600
