---
ancestor: null
releases:
  0.1.0:
    changes:
      known_issues:
        - The collection is tested against a simulated vCenter, and has not been run
          against a real one or a real GPU.
      major_changes:
        - Add the playbooks ``site``, ``prepare_hosts``, ``create_cluster``, ``delete_cluster``,
          ``capacity_report`` and ``shift``, and the modules behind the roles, which
          the README lists.
        - Bring up and validate GPU clusters, on a Supervisor or on standalone TKG,
          with the roles ``tkg_gpu_cluster`` and ``gpu_operator``.
        - Declare VM classes and vSphere Namespaces with the roles ``gpu_vm_class``
          and ``gpu_namespace``.
        - Prepare hosts with the role ``esxi_gpu``, which sets graphics, passthrough,
          SR-IOV and the host driver, and reboots within a budget. A killed rollout
          is finished by the next run.
        - Report capacity on vSphere 7, 8 and 9 with the role ``gpu_report``, and
          keep it in use with ``gpu_shift``.
        - Switch the Managed Object Browser on or off with the role ``vcenter_mob``.
      release_summary: The first release. One site file takes a vSphere cluster with
        NVIDIA cards to a validated Tanzu (TKG/VKS) GPU cluster and a capacity report.
    release_date: '2026-12-25'
  0.2.0:
    changes:
      bugfixes:
        - A Supervisor that refuses an account its login gives ``permission``, not
          ``connection``.
        - A number of thousands of digits, a control character before a number, or
          deeply nested JSON in the journal no longer ends in a traceback.
        - A property that vCenter could not read fails the task. It passed for an
          unset one, so a host seemed to have no GPU.
        - A task that loses sight of a write that vCenter accepted reports ``changed``.
        - Helm and ``tanzu`` take a 503 for a passing fault.
        - esxi_gpu role - with ``serial``, skip a batch in which no host has a declared
          device, instead of failing.
        - esxi_gpu role, host_maintenance - hold ``max_unavailable`` when two jobs
          work on one cluster at once.
        - gpu_operator - retry a first install that failed without ``allow_driver_restart``.
        - gpu_passthrough - refuse a storage controller that carries disks which the
          host itself uses.
        - gpu_vm_pool - do not report a VM as started or stopped when another job
          did it.
        - host_maintenance - a failed task lists the VMs that it stopped, and says
          ``permission`` if it may not start them again.
        - network_operator - ask for ``allow_driver_restart`` when the policy's affinity
          or tolerations replace the driver's pods, and see RDMA resources that have
          a prefix of their own.
        - supervisor_namespace - resend a binding that another job overwrote at the
          same moment.
        - tkg_gpu_cluster role - expect as many GPUs on a Supervisor's node as its
          VM class has, instead of one.
        - tkg_standalone_cluster - read a no-break space or a decomposed accent in
          ``config_file`` as the text that was meant.
        - tkg_standalone_cluster - report a new cluster as a change even if the look
          at it afterwards fails once.
        - vgpu_consolidate - do not move a VM that is in a DRS rule which keeps VMs
          together or apart.
        - vm_class_pci - accept a virtual function that SR-IOV has yet to create.
          Check mode lists it in ``unmet``.
        - vm_gpu - count the GPUs that a VM has at a fixed address in its MMIO size.
        - vm_gpu - keep a VM's journal entry once its guest was asked to stop, so
          that the next run starts it again.
      major_changes:
        - Declare vSAN storage policies, TRIM/UNMAP and ReadWriteMany volumes with
          the role ``vsan_storage``, or the modules ``vsan_policy``, ``vsan_services``
          and ``volume_validate``.
        - Find the first broken link between the hosts and the notebooks with the
          playbook ``audit``, or the role and module ``gpu_audit``. They only read.
        - Install, change and remove chosen components of Kubeflow with the module,
          role and playbook ``kubeflow``. They use ``kustomize`` 5 and the Python
          library ``bcrypt``.
        - List the ESXi hosts with their GPU facts and groups with the inventory plugin
          ``gpu_hosts``.
      minor_changes:
        - A folder of CAs in ``ca_path``, a proxy and IPv6 addresses work alike for
          SOAP, REST and the Supervisor login.
        - Add ``schemas/site.json``, a JSON Schema of the site file for editors.
        - Add example inventories, and an AWX project with job templates, surveys,
          schedules and an approval workflow.
        - Each role has a tag, so ``--tags`` and ``--skip-tags`` select the stages
          of ``site`` and ``create_cluster``.
        - Every role and playbook begins with ``site_check``. It refuses a misspelt
          key at any depth before anything is contacted, and warns about a variable
          that is nearly one of the collection's.
        - Fleets and files beyond the limits in ``docs/connections.md`` are refused
          before they fill the memory.
        - Hosts that report the same devices are parsed once, and waits poll at least
          every 2 seconds.
        - In the items of a site file, a blank value means the default, and a choice
          other than ``state`` may be in any letter case.
        - gpu_graphics, gpu_passthrough - add ``on_no_match``, to skip hosts of which
          none has the device.
        - gpu_shift role - check the free slots before a node pool scales out. ``gpu_shift_check_slots``
          turns the failure into a warning, or skips the check.
        - site and create_cluster playbooks - do not run a stage again whose rehearsal
          found no work. Logins, validation and the report still run.
        - tkg_cluster_info - return ``gpus_per_node`` for each node pool.
      release_summary: Adds Kubeflow with its vSAN storage, an audit from the host
        to the notebook, an inventory plugin and an AWX project. Site files are checked
        for misspelt keys, and large fleets are read faster.
      security_fixes:
        - Keep passwords and signed URLs out of the loop items that ``esxi_gpu``,
          ``gpu_vm_class`` and ``gpu_namespace`` print.
        - Keep secrets out of a task's ``invocation`` and the system log, also those
          that Ansible escaped, that stand under a misspelt option, or that are part
          of a URL.
        - Requests that follow a Supervisor login take the login's proxy, or none,
          whatever ``https_proxy`` says.
    fragments:
      - kubeflow-audit-storage-inventory.yml
    modules:
      - description: Audit the GPU stack from the ESXi host to the Kubeflow notebook
        name: gpu_audit
        namespace: ''
      - description: Install, change or remove chosen components of a Kubeflow release
        name: kubeflow
        namespace: ''
      - description: Check the variables of the roles, without contacting anything
        name: site_check
        namespace: ''
      - description: Prove that a Kubernetes cluster can provision ReadWriteMany volumes
        name: volume_validate
        namespace: ''
      - description: Manage a vSAN storage policy and bind it to vSphere Namespaces
        name: vsan_policy
        namespace: ''
      - description: Manage vSAN's TRIM/UNMAP and file service, and a Supervisor's
          file volumes
        name: vsan_services
        namespace: ''
    objects:
      role:
        - description: Audit the GPU stack from the ESXi host to the Kubeflow notebook
          name: gpu_audit
          namespace: null
        - description: Install chosen components of Kubeflow on Kubernetes clusters
          name: kubeflow
          namespace: null
        - description: Declare vSAN's storage policies and services, and prove ReadWriteMany
            volumes
          name: vsan_storage
          namespace: null
    plugins:
      inventory:
        - description: The ESXi hosts of a vCenter that have NVIDIA GPUs
          name: gpu_hosts
          namespace: null
    release_date: '2026-12-25'
