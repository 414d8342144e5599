---
gpuops_vcenter_hostname: "{{ vault_west_hostname }}"
gpuops_vcenter_username: "{{ vault_west_username }}"
gpuops_vcenter_password: "{{ vault_west_password }}"
