---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: >-
        The first release. One site file takes a vSphere cluster with NVIDIA cards to a validated Tanzu (TKG/VKS) GPU
        cluster and a capacity report.
      major_changes:
        - Add the host modules ``gpu_info``, ``gpu_graphics``, ``gpu_passthrough``, ``host_maintenance`` and
          ``host_reboot``.
        - Add the Supervisor modules ``vm_class_pci``, ``vm_class_info``, ``supervisor_info``, ``supervisor_namespace``
          and ``supervisor_kubeconfig``.
        - Add the capacity modules ``dpp_info`` and ``dpp_capacity``.
        - Add the Kubernetes modules ``tkg_cluster``, ``tkg_cluster_info``, ``gpu_operator``, ``gpu_node_info`` and
          ``gpu_validate``.
        - Add the roles ``esxi_gpu``, ``gpu_vm_class``, ``gpu_namespace``, ``tkg_gpu_cluster``, ``gpu_operator`` and
          ``gpu_report``.
        - Add the playbooks ``site``, ``prepare_hosts``, ``create_cluster``, ``delete_cluster`` and ``capacity_report``.
      known_issues:
        - The collection is tested against a simulated vCenter, and has not been run against a real one or a real GPU.
    release_date: "2026-12-25"
