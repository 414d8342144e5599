---
gpuops_vcenter_hostname: "{{ vault_east_hostname }}"
gpuops_vcenter_username: "{{ vault_east_username }}"
gpuops_vcenter_password: "{{ vault_east_password }}"
