---
argument_specs:
  main:
    short_description: Audit the GPU stack from the ESXi host to the Kubeflow notebook
    version_added: 0.2.0
    description:
      - Checks each layer that a GPU workload depends on, prints the findings, and can write them as HTML and JSON. It
        changes nothing in vCenter or in a cluster.
      - The audit expects everything that the other roles' variables declare to exist. If they declare no namespace and
        no cluster, it audits every namespace and GPU cluster that it finds.
    options:
      gpu_audit_datacenter:
        description: The datacenter. You need it only if a cluster's name is not unique.
        type: raw
      gpu_audit_cluster:
        description: The vSphere cluster to audit. Set it to null to audit all clusters.
        type: raw
      gpu_audit_clusters:
        description: More Kubernetes clusters to audit, or more expectations for clusters that the site file already
          has. Each item takes the keys of the option clusters of the module gpu_audit.
        type: list
        elements: dict
      gpu_audit_discover:
        description: Whether to audit every vSphere Namespace and GPU cluster in scope. By default, this happens only if
          your variables name no namespace or cluster.
        type: raw
      gpu_audit_check_license:
        description: Ask each vGPU driver pod for its licence status. This needs the Kubernetes permission pods/exec.
        type: bool
      gpu_audit_skip:
        description: Rules to skip, by id or by a pattern such as kubeflow.*.
        type: raw
      gpu_audit_fail_on:
        description: Fail the play on a finding of this severity or higher. From highest to lowest, the severities are
          error, warning and info.
        type: raw
      gpu_audit_fail_on_unexamined:
        description: Also fail if a check could not be made. This excludes rules that you skipped and rules for which
          you declared nothing to check.
        type: bool
      gpu_audit_dest:
        description: A folder on the controller for the report files. Without it, nothing is written.
        type: raw
      gpu_audit_formats:
        description: The report formats to write, html or json or both.
        type: raw
      gpu_audit_name:
        description: The name of the report files, without the extension.
        type: raw
