---
# The connection comes from the vCenter credential of the inventory source.
plugin: gpuops.vsphere.gpu_hosts
# The credential would switch this off.
validate_certs: true
# Unless the execution environment trusts vCenter's CA, commit that and add:
# ca_path: ../vcenter-ca.pem
