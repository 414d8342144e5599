---
breaking_changes:
  - >-
    All vCenter modules and the gpu_hosts inventory - a CA in ``ca_path``, ``gpuops_vcenter_ca_path`` or
    ``VMWARE_CA_PATH`` is now used even where ``VMWARE_VALIDATE_CERTS`` is false, as AWX sets it. If a task now fails
    with "is not trusted", give the right CA, or set ``gpuops_vcenter_validate_certs: false``.
  - >-
    The AWX project in ``examples/awx`` verifies certificates. When you take over its new ``common/read_site.yml`` and
    inventory source, commit vCenter's CA and name it in ``vars/site.yml`` and ``inventory/vcenter.gpu_hosts.yml``.
minor_changes:
  - >-
    An error that nothing else covers has the ``error_code`` ``unexpected`` and keeps the ``changes`` that were made, in
    modules and on the controller. Its ``traceback`` shows only from ``-vvv`` on.
  - A DER file or ``download.zip`` as a CA gets an error that says which file to give. A PEM file may be UTF-16.
  - gpu_vm_pool, vm_gpu - two VMs of one name are listed with their folders.
bugfixes:
  - >-
    An object that the account may not read no longer stops a task whose scope lies elsewhere. Inside the scope, the
    error names it.
  - >-
    A field, value, fault or device type that is newer than pyvmomi no longer ends in a traceback. An unknown device is
    listed and kept, and its VM counts as one that cannot move.
  - A property that vCenter could not fetch from a host no longer passes for an empty list.
  - >-
    Certificates are trusted alike on every Python. Python 3.13 refused those without key identifiers, and earlier ones
    refused an intermediate CA as ``ca_path``.
  - gpu_driver - after a killed run, the next waits for the vLCM remediation that is still under way.
  - A running VM that is orphaned or inaccessible keeps its host from being taken down.
