---
argument_specs:
  main:
    short_description: Audit the GPU stack from the ESXi host to the Kubeflow notebook
    version_added: 0.2.0
    description:
      - Prints what is wrong, the first broken link first, and writes it to a page and to JSON. It changes nothing else.
      - What the variables of the other roles declare is expected to exist. Where they declare nothing, it is discovered.
    options:
      gpu_audit_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_audit_cluster:
        description: The vSphere cluster to audit. With null, all.
        type: raw
      gpu_audit_clusters:
        description: Further Kubernetes clusters, or further expectations of declared ones. Each is an item of
          the module's clusters.
        type: list
        elements: dict
      gpu_audit_discover:
        description: Whether to audit every vSphere Namespace and GPU cluster in scope. By default, only if none
          is declared.
        type: raw
      gpu_audit_check_license:
        description: Ask each vGPU driver pod for its licence, which needs pods/exec.
        type: bool
      gpu_audit_skip:
        description: Rules to leave out, by id or by a pattern such as kubeflow.*.
        type: raw
      gpu_audit_fail_on:
        description: Fail the play on a finding of this severity or a higher one, out of error, warning and
          info.
        type: raw
      gpu_audit_fail_on_unexamined:
        description: Also fail if something was not examined, unless it is skipped or nothing is declared for
          it.
        type: bool
      gpu_audit_dest:
        description: A folder on the controller for the files. Without it, nothing is written.
        type: raw
      gpu_audit_formats:
        description: The files to write.
        type: raw
      gpu_audit_name:
        description: The files' name, without its ending.
        type: raw
