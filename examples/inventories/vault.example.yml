---
# Fill this in, then: ansible-vault encrypt vault.example.yml --output vault.yml
vault_east_hostname: vcenter.east.example.com
vault_east_username: gpuops@vsphere.local
vault_east_password: change me
vault_west_hostname: vcenter.west.example.com
vault_west_username: gpuops@vsphere.local
vault_west_password: change me
