---
# The connection comes from the vCenter credential of the inventory source.
plugin: gpuops.vsphere.gpu_hosts
# AWX switches certificate checks off. To switch them on, commit vCenter's CA and add:
# validate_certs: true
# ca_path: ../vcenter-ca.pem
