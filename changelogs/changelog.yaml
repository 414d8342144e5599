---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: >-
        The first release. One site file takes a vSphere cluster with NVIDIA cards to a validated Tanzu (TKG/VKS) GPU
        cluster and a capacity report.
      major_changes:
        - Prepare hosts with the role ``esxi_gpu``, which sets graphics, passthrough, SR-IOV and the host driver, and
          reboots within a budget. A killed rollout is finished by the next run.
        - Declare VM classes and vSphere Namespaces with the roles ``gpu_vm_class`` and ``gpu_namespace``.
        - Bring up and validate GPU clusters, on a Supervisor or on standalone TKG, with the roles ``tkg_gpu_cluster``
          and ``gpu_operator``.
        - Report capacity on vSphere 7, 8 and 9 with the role ``gpu_report``, and keep it in use with ``gpu_shift``.
        - Switch the Managed Object Browser on or off with the role ``vcenter_mob``.
        - Add the playbooks ``site``, ``prepare_hosts``, ``create_cluster``, ``delete_cluster``, ``capacity_report`` and
          ``shift``, and the modules behind the roles, which the README lists.
      known_issues:
        - The collection is tested against a simulated vCenter, and has not been run against a real one or a real GPU.
    release_date: "2026-12-25"
