---
bugfixes:
  - kubeflow playbook - check Kubeflow's source, password, programs and clusters before the first change to vSAN.
  - vsan_storage role, kubeflow playbook - stop on a misspelt storage class before the first write, also when another
    policy is about to be bound.
  - The option ``supervisor`` takes the vCenter connection from the ``module_defaults`` of
    ``group/gpuops.vsphere.vcenter``. A role could make a namespace in one vCenter and its cluster in that of
    ``VMWARE_HOST``.
  - Roles tell the vCenters and clusters of a play's hosts apart when ``module_defaults`` or ``environment`` name them.
    They acted on the first host's alone.
  - esxi_gpu and vcenter_mob roles - ignore what a host that is skipped declared in an earlier play.
  - gpu_namespace role - prove access in the vCenter that a namespace's own ``hostname`` names.
  - gpu_namespace, gpu_vm_class and gpu_operator roles - an item's blank ``cluster`` means the role's.
  - gpu_operator and gpu_audit roles - a connection under an item's ``operator`` also holds for the Network Operator,
    the validation and the audit. They went to the default kubeconfig.
  - AWX example - the cluster in the survey of the Kubeflow job also chooses the vSAN cluster.
