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
  0.3.0:
    changes:
      breaking_changes:
        - AWX example - the project now verifies certificates. When you copy its new
          ``common/read_site.yml`` and inventory source, commit vCenter's CA and name
          it in ``vars/site.yml`` and ``inventory/vcenter.gpu_hosts.yml``.
        - 'All Kubernetes modules - a CA in ``ca_cert``, ``K8S_AUTH_SSL_CA_CERT``
          or the kubeconfig is now used even if ``K8S_AUTH_VERIFY_SSL`` is false.
          Correct the CA, or set ``validate_certs: false``.'
        - All Kubernetes modules - a kubeconfig user that impersonates another user
          with ``as`` is refused, because the modules ignored the impersonation. Use
          a context without it.
        - All playbooks - a ``--limit`` that excludes localhost now fails the run,
          which used to do nothing. Remove that limit.
        - 'All vCenter modules and the gpu_hosts inventory - a CA in ``ca_path``,
          ``gpuops_vcenter_ca_path`` or ``VMWARE_CA_PATH`` is now used even if ``VMWARE_VALIDATE_CERTS``
          is false, which AWX sets. If a task now fails because the certificate is
          not trusted, give the right CA, or set ``gpuops_vcenter_validate_certs:
          false``.'
        - Messages, the lines in ``changes`` and task names have been reworded throughout.
          Test ``error_code`` instead of a message's text, and update any ``--start-at-task``
          or log filter that names a task.
        - dpp, gpu_report - a profile that a person named is no longer renamed when
          you declare its device under another name. Declare the profile under its
          current name, or add its ``id`` to rename it.
        - esxi_gpu - in a play on localhost, ``esxi_gpu_hostname`` now limits the
          run to that host, and an empty ``esxi_gpu_hosts`` is an error. Remove the
          variable if you mean the whole cluster.
        - 'esxi_gpu - in a play on localhost, a ``--limit`` that also names other
          hosts stops the run. Name the hosts in ``esxi_gpu_hosts``, or set ``esxi_gpu_scope:
          cluster`` for the whole cluster.'
        - esxi_gpu - with ``esxi_gpu_allow_reboot``, a rollout that cannot succeed
          is now refused before any setting is written or the image is saved. To write
          the settings anyway, run ``prepare_hosts`` without that variable.
        - 'esxi_gpu - with ``esxi_gpu_pinned_vms: shutdown``, the nodes of the site
          file''s clusters are drained before they stop. The role must be able to
          reach those clusters, and refuses to start if a pod could never be evicted.
          Give each standalone TKG cluster a ``kubeconfig_dest``, or set ``esxi_gpu_drain_nodes:
          false`` to stop nodes without draining them.'
        - esxi_gpu, gpu_driver - a driver that is older than the one on a host or
          in the cluster's image is refused. To downgrade on purpose, set ``allow_downgrade``.
        - 'esxi_gpu, gpu_driver, host_maintenance - a host with an older NVIDIA driver
          no longer counts as a destination for vGPU VMs. For a downgrade, stop those
          VMs or set ``pinned_vms: shutdown``. Before vSphere 9.1, give the account
          the privilege ``Host.Config.Image``, or this check is skipped with a warning.'
        - esxi_gpu, gpu_driver, host_maintenance - every run that takes a host down
          now needs the privilege ``Global.ManageCustomFields`` on the vCenter, and
          stops before its first change without it. If you removed that privilege
          after the first run, give it back.
        - esxi_gpu, gpu_driver, host_maintenance - journal entries are written as
          version 2, which 0.2.0 refuses to read. Upgrade all the controllers that
          manage one vCenter together. Version 1 entries are still read, but if the
          lease of such an entry ended more than a day ago, run once with ``take_over``.
        - esxi_gpu, gpu_driver, host_maintenance - on vSAN, each host waits for the
          resync to end and must pass vSAN's what-if check. Raise the maintenance
          timeout if a resync takes longer than that timeout. If ``no_action`` would
          make objects inaccessible, choose another ``vsan_mode``.
        - 'esxi_gpu, gpu_driver, host_maintenance - the Supervisor''s VMs are now
          checked like any other VM. A VM that cannot vMotion and cannot be drained
          blocks its host, so scale its node pool down first. If vSphere would power
          a VM off because it has ``maintenance.vm.evacuation.poweroff``, set ``pinned_vms:
          shutdown``.'
        - gpu_audit - the new rules ``rollout.hosts``, ``rollout.vms``, ``node.one_os``
          and ``kubeflow.images``, and a stricter ``guest.branch``, can fail a job
          that sets ``fail_on``. Run the audit once without ``fail_on``, and fix what
          it finds.
        - gpu_audit - within one severity, findings that stop running work now come
          first, so ``first_broken_link`` may differ. If you relied on the order,
          select findings by ``id``.
        - gpu_audit, gpu_operator and kubeflow roles - an item that has a ``name``
          and no connection now means the site file's cluster of that name, or else
          the kubeconfig context of that name. It used to mean the current context.
          To keep using the current context, remove ``name``, or give the item a ``context``
          or a ``kubeconfig``. The gpu_operator role refuses two items with the same
          connection, so merge them.
        - gpu_capacity_report, gpu_info, dpp_capacity - one unreadable host no longer
          fails the task. If a job relied on that failure, test ``problem`` in the
          host rows or ``partial`` in the capacity rows.
        - gpu_capacity_report, gpu_report - the format ``csv`` also writes ``<name>-usage.csv``
          and ``<name>-gpus.csv``. If a job imports every CSV file in the folder,
          make it import ``<name>.csv`` only.
        - gpu_driver - a standalone host that has its own vLCM image is refused. Add
          the driver to that image in the vSphere Client. For standalone hosts, give
          the account ``VcIntegrity.lifecycleSettings.Read``.
        - gpu_driver - if a host has the service ``nvdGpuMgmtDaemon``, the service
          is stopped before the update. Give the account ``Host.Config.NetService``.
        - gpu_driver, gpu_operator - a host driver and a guest driver that NVIDIA
          does not support together are refused. Upgrade in the steps that the error
          lists.
        - gpu_hosts inventory - GPU models that 0.2.0 did not know now appear under
          their model name, instead of vCenter's device name, in ``gpu_models`` and
          in the ``gpu_model_`` groups. The Prometheus label ``model`` changes in
          the same way. Run ``ansible-inventory --graph``, and update any host pattern
          or dashboard that uses the old name.
        - gpu_operator - a licence token that was stored with a byte order mark is
          replaced by the same token without it. Run once with ``allow_driver_restart``.
        - gpu_operator, network_operator - a driver or chart that is older than the
          installed one is refused. This includes a driver that someone patched into
          the ClusterPolicy. Declare the installed version, or set ``allow_downgrade``.
        - gpu_vm_pool - a VM that does not start or stop fails the task only if no
          other member can take its place. To fail for every such VM, test ``vms_skipped``
          in ``failed_when``.
        - gpu_vm_pool - a ``folder`` name that matches two folders in one datacenter
          is refused. Give the folder's path.
        - gpu_vm_pool - a pattern or a folder now selects only VMs that have a GPU,
          and lists the others in ``vms_skipped``. To keep a VM without a GPU in a
          pool, give its exact name in ``vms``.
        - 'host_evacuation_info - ``can_evacuate`` is null instead of true if the
          free GPU capacity or vSAN''s answer is unknown, and ``vm`` is null in a
          blocker whose reason is ``vsan``. Test for ``can_evacuate is true``. vSAN''s
          check starts one vCenter task for each host. To skip it, set ``vsan_check:
          false``.'
        - kubeflow - Istio's images now come from ``docker.io/istio``, because Istio
          has closed its other registries. Without ``registry``, the next run restarts
          istiod, the gateways and the CNI pods, and you then have to restart the
          pods that have a sidecar. With ``registry``, the paths stay the same until
          you change ``version`` or ``registry``. At that point, copy the images that
          ``--check`` lists.
        - kubeflow - a ``registry`` on a public host, such as ``ghcr.io/team``, is
          now also used for the images that come from that host. Copy the images that
          ``--check`` lists.
        - kubeflow - a ``version`` that is older than the installed one is refused.
          To downgrade on purpose, set ``allow_downgrade``.
        - kubeflow - a first installation without ``version`` or ``source`` now gets
          26.03.1, because some images of v1.10.2 can no longer be pulled. Its components
          ``pipelines`` and ``training`` need git and access to GitHub. Set ``version``
          to install another release. An existing installation keeps its release.
        - kubeflow - an image that its publisher has deleted is refused, such as Pipelines'
          MinIO in v1.10.2 and v1.9.1. Name your own copy in ``image_overrides``,
          or upgrade Kubeflow.
        - kubeflow - if a database's Secret was deleted and its volume still exists,
          the Secret is not generated again. Restore the Secret, or delete the volume
          claim.
        - kubeflow - the record in the cluster is written in format 2, which 0.2.0
          refuses to read. Upgrade all the controllers that manage one installation
          together.
        - kubeflow role and playbook - check mode now fails where a real run would
          fail, for example on a missing cluster or storage class. It lists the plan
          and the images first. To get the images for a cluster that does not exist
          yet, read them from that output or call the module.
        - network_operator - a change of the NIC driver now drains one node at a time,
          and needs ``allow_driver_restart`` on every cluster that runs the driver.
          To replace the driver's pods yourself, set ``policy.ofedDriver.upgradePolicy.autoUpgrade``
          to false.
        - site - without ``esxi_gpu_allow_reboot``, the playbook stops before its
          first change if a driver or passthrough change needs a reboot. To stage
          such a change without rebooting, run ``prepare_hosts``.
        - site, create_cluster - absent clusters, namespaces and VM classes are deleted
          in that order, after all other changes. Read these deletions from the summary,
          because they are no longer in ``gpu_vm_class_result`` and ``gpu_namespace_result``.
        - site_check - a variable that looks like a misspelling of one that selects
          the vCenter, datacenter, cluster, hosts or overrides, such as ``esxi_gpu_host``,
          is now an error. Correct the variable, or rename it if it is your own.
        - supervisor_library - replacing a library that has Kubernetes releases, adding
          an empty library beside it, or changing the subscription URL of a library
          that has items is refused. Set the new option ``force`` for that run.
        - supervisor_namespace - ``exclusive`` no longer unbinds a VM class or storage
          policy that the namespace's VMs or volumes use. Add it to the list, or set
          ``force``. To unbind any storage policy, give the account ``Cns.Searchable``,
          or set ``force``.
        - 'supervisor_namespace - ``state: absent`` is refused if the namespace has
          VMs or volumes, or if the account cannot see whether it has any. Give the
          account the privilege ``Cns.Searchable``, or set ``force``.'
        - tkg_cluster - a change that would leave GPU pools on different Ubuntu versions
          is refused. Give all GPU pools the same ``os_version``.
        - tkg_cluster - a new GPU pool gets no taint if the cluster would then have
          no worker for other pods. To taint the pool anyway, declare the taint in
          ``taints``.
        - 'tkg_cluster - a new pool whose VM class has an NVIDIA GPU is now a GPU
          pool, which gets Ubuntu, two volumes and a taint. Set ``gpu: false`` on
          the pool to prevent that.'
        - tkg_standalone_cluster - deleting a cluster or removing nodes now needs
          ``management_cluster``. Add it to the task, or to the cluster in the site
          file. The error gives the current name. The CLI's account must be able to
          list the clusters in ``tkg-system``.
        - tkg_standalone_cluster - the environment variable ``VSPHERE_INSECURE`` is
          no longer passed to the CLI. Put ``VSPHERE_TLS_THUMBPRINT``, or else ``VSPHERE_INSECURE``,
          into ``config``.
        - vm_class_pci, vm_class_info, vm_gpu - results list a device group in ``device_groups``,
          and no longer list its members in ``vgpus`` and ``directpath_devices``.
          If a play passes these lists on to another task, pass ``device_groups``
          too.
        - 'vm_gpu - these combinations are refused: vGPUs of two board types or series,
          several fractional vGPUs on ESXi 7, and BIOS firmware with a vGPU that needs
          64-bit MMIO. A vGPU needs 64-bit MMIO if it has more than 16 GB, or if its
          GPU has more than 16 GB and the VM has at least 32 GB of memory. Correct
          the list of vGPUs, or convert the VM to EFI.'
      bugfixes:
        - AWX example - the cluster in the survey of the Kubeflow job also selects
          the vSAN cluster.
        - All Kubernetes modules - a refreshed OIDC token is saved in the kubeconfig,
          so a single-use refresh token no longer locks kubectl out. No ``client-secret``
          is needed, and the provider's certificate is verified.
        - All Kubernetes modules - an unquoted date in a kubeconfig stays text, and
          a pod that requests a quantity such as ``4Ki`` of a GPU resource no longer
          causes a traceback.
        - All Kubernetes modules - the option ``supervisor`` takes the vCenter connection
          from the ``module_defaults`` of ``group/gpuops.vsphere.vcenter``. A role
          could create a namespace in one vCenter and its cluster in the vCenter of
          ``VMWARE_HOST``.
        - All roles - when ``module_defaults`` or ``environment`` give a play's hosts
          different vCenters or clusters, act on each of them. The roles acted only
          on those of the first host.
        - All vCenter modules - a field, value, fault or device type that is newer
          than pyvmomi no longer causes a traceback. An unknown device is listed and
          kept, and its VM is treated as unable to move.
        - All vCenter modules - a property that vCenter could not fetch from a host
          is no longer mistaken for an empty list.
        - All vCenter modules - an object that the account may not read no longer
          fails a task that is about other objects. If the task needs the object,
          the error names it.
        - All vCenter modules - every Python version trusts the same certificates.
          Python 3.13 refused certificates without key identifiers, and earlier versions
          refused an intermediate CA as ``ca_path``.
        - All vCenter modules - parallel REST calls share one login. Each could log
          in separately, and only the last was logged out.
        - Valid vGPU types such as A30-2-12CME are no longer refused before their
          GPU is set up for vGPU.
        - dpp, dpp_capacity, gpu_vm_pool - a DirectPath Profile that allows several
          devices, or one subsystem of a device, is no longer mistaken for the profile
          of its first device.
        - dpp_capacity - ``zero_reason`` is ``reserved`` instead of ``full`` if another
          profile in the same result has reserved the GPU.
        - dpp_capacity - a passthrough device no longer counts as free while a VM
          on its host cannot be read.
        - esxi_gpu - stop only the VMs that the plan names. A vGPU VM that had moved
          from an earlier host could be stopped instead of the planned one.
        - esxi_gpu - the plan includes the graphics settings of a GPU that leaves
          passthrough in the same run, and a GPU that enters passthrough keeps its
          graphics settings. Check mode no longer prints the role's private variables.
        - esxi_gpu, tkg_gpu_cluster, vsan_storage - the keyword ``check_mode`` works
          like ``--check``.
        - esxi_gpu, vcenter_mob - ignore what a skipped host declared in an earlier
          play.
        - gpu_audit - read every cluster of a Supervisor that spans zones. If a host,
          VM or cluster cannot be read, only its own checks are skipped. Report a
          node that a failed driver upgrade left cordoned, but not a node that a label
          excludes.
        - gpu_audit, gpu_capacity_report - on vSphere 9, having one DirectPath Profile
          no longer hides the GPU models that have none.
        - gpu_audit, gpu_operator - a connection under an item's ``operator`` is also
          used for the Network Operator, the validation and the audit. They used the
          default kubeconfig.
        - gpu_audit, host_evacuation_info, host_maintenance - free GPUs count as capacity
          for a device group only if they can form that group.
        - gpu_capacity_report - a ``src`` that is nested too deeply is an ``invalid_input``
          error.
        - gpu_capacity_report, gpu_info - hosts that have different GPU models, or
          different numbers of GPUs, are no longer reported as drift. GPUs of one
          model in different modes still are. A host whose GPUs are all in passthrough
          no longer counts as having a different driver.
        - gpu_driver - accept a management daemon of another release than the driver.
          The host stayed in maintenance mode, and was rebooted again on each run.
        - gpu_driver - do not reboot a host that already had every VIB. After a killed
          run, wait for the vLCM remediation that is still running. When vLCM rejects
          the new image, give its reasons.
        - gpu_driver, host_maintenance - a running VM that is orphaned or inaccessible
          blocks its host. A journal entry applies to one maintenance window, which
          vCenter's events must confirm.
        - gpu_driver, host_maintenance - hosts are claimed under a lock in vCenter,
          so two jobs, or two forks of one play, cannot claim the same host or exceed
          ``max_unavailable``.
        - gpu_driver, host_maintenance, host_rollout_info - a refused evacuation gives
          each remedy once, and no longer advises powering off a VKS node.
        - gpu_info - a GPU in Shared Direct mode that reports its driver's virtual
          functions is no longer shown as ``sriov``.
        - gpu_namespace - verify access in the vCenter that the namespace's own ``hostname``
          names.
        - gpu_namespace, gpu_operator, gpu_vm_class - a blank ``cluster`` in an item
          means the role's cluster.
        - gpu_namespace, gpu_vm_class - a missing prerequisite of any item stops the
          role before its first change.
        - gpu_operator - chart v25.3.4 can be removed when its registry needs a login.
        - gpu_operator, network_operator - before any change, name the pods that the
          operator would not evict, and any cordoned node that would block the upgrade.
          The task timed out and left a node cordoned.
        - gpu_operator, network_operator - finish an installation that Helm left pending,
          and retry an uninstall if Helm could not delete an object.
        - gpu_operator, network_operator - installation works on a cluster whose workers
          all have a taint, with values that enable Dynamic Resource Allocation, and
          with a subchart such as SR-IOV that is enabled on an existing release.
        - gpu_operator, network_operator - wait until every node is back in service,
          and stop waiting as soon as an upgrade has failed.
        - gpu_operator, network_operator, kubeflow - a byte order mark is removed
          from tokens, keys and passwords.
        - gpu_passthrough - a NIC counts as in use while a running VM has one of its
          virtual functions as a DirectPath device.
        - gpu_shift - a node pool whose VM class is missing fails check mode, and
          fails a real shift before any VM is stopped.
        - gpu_shift, tkg_gpu_cluster - the capacity check counts vGPU profiles that
          need the same GPUs together. Two pools that would each fit alone, but not
          together, are refused before the first change.
        - gpu_validate - a node with the label ``nvidia.com/gpu.deploy.operands=false``
          is reported as ``excluded``, and the other nodes are tested. The module
          says that it cannot test GPUs that are offered through Dynamic Resource
          Allocation.
        - gpu_validate - test pods use the operator's runtime class, get no Istio
          sidecar, and request CPU and memory if a quota requires it.
        - gpu_validate, volume_validate - retry the deletion of a test pod or claim
          if the request did not reach the cluster.
        - gpu_vm_pool - an orphaned VM, a VM that cannot boot, or a VM without VMware
          Tools no longer blocks the others. VMs that may be running on an unreachable
          host count towards ``max_running``.
        - gpu_vm_pool, host_maintenance, vm_gpu - wait for a power-on that DRS has
          already begun, instead of sending it again.
        - host_maintenance - retry for two minutes if a host refuses to exit maintenance
          mode. Start a VM that was moved while it was off, but not a VM that its
          owner has started and stopped since.
        - host_maintenance, host_reboot, host_rollout_info - a failure names the VMs
          that are still off.
        - host_reboot - with ``verify_devices``, fail if a GPU has lost MIG mode.
          A journal entry always fits into 255 characters.
        - host_rollout_info - refuse a host that vCenter cannot reboot before the
          host enters maintenance mode.
        - kubeflow - with ``registry``, the list of images for v1.9.1 includes the
          path that Istio's ``hub`` uses, and ``images_left`` finds images on any
          registry host. An installation whose record was deleted keeps its release.
        - kubeflow playbook - with several clusters, check all of them before the first
          one is changed.
        - kubeflow playbook, vsan_storage - check Kubeflow's source, password, programs,
          clusters and storage class before the first change to vSAN.
        - network_operator - ``registry`` and its login also apply to the SR-IOV and
          maintenance subcharts, and ``images`` includes the SR-IOV images. A release
          with a registry gets one Helm upgrade for this, which restarts no driver.
        - network_operator - a new NIC driver version now reaches the nodes.
        - 'network_operator - on a cluster without NVIDIA NICs, ``expected_nodes:
          0`` succeeds, and any other number fails at once. Both timed out.'
        - site - ``--check`` prints diffs only with ``--diff``.
        - site - check the guest driver against the declared host driver before the
          first change. Any change of the host driver made every guest driver pass.
        - supervisor_info, supervisor_namespace, vm_class_pci, gpu_shift, tkg_gpu_cluster
          - a Supervisor that spans zones is treated as one Supervisor. You can name
          it by any of its clusters, and the checks read all of them.
        - supervisor_library - an account without a global permission cannot see content
          libraries. It is now refused instead of creating a duplicate library.
        - tkg_cluster - a new GPU pool gets the Ubuntu version of the other GPU pools,
          and every new pool gets the cluster's content library.
        - tkg_cluster - a new cluster gets the newest ClusterClass that supports its
          version, and an upgrade checks that the release has the control plane's
          OS.
        - tkg_cluster - on a Supervisor that shows storage policies only as StoragePolicyQuotas,
          the preflight accepts a storage class that the same run assigns.
        - tkg_cluster_info - a cluster with a custom ClusterClass no longer fails
          the list, and a cluster that is being deleted no longer fails a wait for
          another cluster.
        - tkg_standalone_cluster - an unquoted ``True`` or ``FALSE`` in ``config_file``
          is passed to the CLI in lower case, and the error for invalid YAML points
          out a tab or a no-break space. A failed cluster also fails check mode when
          ``kubeconfig_dest`` does not exist yet.
        - tkg_standalone_cluster - refuse a Supervisor as the CLI's context, the management
          cluster's own name, and a ``version`` that contradicts a class-based ``config_file``.
          A cluster without worker pools can be read and deleted.
        - tkg_standalone_cluster - workers on vSphere get the same MMIO space as with
          ``vm_gpu``, such as 64 GB for an L4.
        - vgpu_consolidate - do not move VMs onto a dedicated HA failover host.
        - vgpu_consolidate - do not move a VM that vCenter cannot reach, or that has
          a device group or a device of an unknown type.
        - vm_class_pci - refuse vGPUs that one VM cannot have together, such as two
          board types or two series. A shorter ``vgpus`` list no longer removes a
          member of a device group. If the hosts no longer have a class's devices,
          a change that adds no device only warns.
        - vm_gpu - a VM with at least 32 GB of memory, or with a graphics vGPU above
          16 GB, gets at least the MMIO space that NVIDIA specifies for the GPU.
        - vsan_policy - a cluster whose vSAN settings cannot be read is ignored if
          another cluster has enough hosts for the policy.
        - vsan_services - find the file volumes of a Supervisor that spans zones from
          any of its clusters. Do not wait for vSAN's health checks, repairs, rebalancing
          or statistics.
        - vsan_services - wait for a file service appliance that is still being downloaded,
          and have vSAN test a changed domain first. Without ``force``, do not move
          the file servers of shares that return when the service is enabled.
      major_changes:
        - A rollout now cordons and drains a Kubernetes node that has to stop for
          its host, and waits until the node is Ready with its GPUs before the next
          batch starts. A VKS GPU node that cannot vMotion no longer blocks its host.
          See ``esxi_gpu_drain_nodes``.
        - In a checkout, ``make simulate`` runs any playbook against a copy of an
          exported estate. It reports which hosts rebooted, which VMs moved or stopped,
          and how the capacity changed. ``make lab SNAPSHOT=file`` keeps the copy
          running.
        - The capacity report and the new module ``gpu_usage_info`` show who uses
          the GPUs, which powered-off VMs would need one, and which GPUs are allocated
          but idle.
        - The manual has seven runbooks in ``docs/runbooks``, which the tests run
          against the lab.
        - The new playbook ``export`` writes an existing estate as a site file with
          which ``site`` changes nothing, and as a snapshot that contains no secrets.
          It needs only the Read-only role, and never overwrites a file that you edited.
          ``gpuops_export_anonymize`` removes names and addresses from the snapshot.
        - With ``esxi_gpu_allow_reboot``, you can change the passthrough, SR-IOV or
          graphics settings of a device that VMs use. The host is evacuated, changed,
          rebooted if necessary, and returned to service. The run is refused before
          its first change if the VMs could not run anywhere afterwards.
        - '``gpuops_plan_dest`` writes a Markdown file with the outages, batches,
          changes and missing permissions. With ``--check`` the file is the plan.
          In a real run it records what was done, even after a failure.'
      minor_changes:
        - All Kubernetes modules - results and failures include ``api_server``, and
          ``kubeconfig`` accepts a list such as ``a.yml:b.yml``.
        - All modules - an unforeseen error has the ``error_code`` ``unexpected``,
          and still returns the ``changes`` that were made. Its ``traceback`` is shown
          with ``-vvv``.
        - All modules - null for an option that has choices and no default, such as
          ``vgpu_mode``, is the same as omitting the option.
        - All playbooks - ``--check`` continues past a missing ``allow_*`` option,
          and lists all the missing options when it fails at the end.
        - All playbooks - the summary of a real run lists the changes. A failed run
          ends by repeating the cause and listing what was changed.
        - All roles - a play over a large inventory is faster, because a host no longer
          reads the variables of every other host.
        - All vCenter modules - REST reads share one connection. A CA file may be
          UTF-16, and the error for a DER file or ``download.zip`` says which file
          to give instead.
        - In a checkout, ``make probe`` also writes an anonymous list of the differences
          between a real vCenter's answers and the lab's.
        - dpp, supervisor_namespace, vm_class_pci - the new option ``items`` declares
          a whole list in one task, which logs in once and checks every item before
          its first change. The roles use it, so if one item fails, they do not change
          the later items.
        - dpp, vm_class_pci - the rows of ``dpp_info`` and ``vm_class_info`` are valid
          as input. To allow that, ``dpp`` accepts ``type`` and ``vendor_name``, and
          ``vm_class_pci`` accepts ``memory_reservation`` and ``namespaces``.
        - dpp_capacity - the new option ``new_nodes`` returns in ``fit`` whether the
          hosts have enough GPUs for new VKS nodes. The new option ``device_groups``
          selects vendor device groups, and each row has the key ``device_group``.
        - dpp_capacity, gpu_capacity_report - the estimate covers all of NVIDIA's
          data-centre GPUs that support vGPU, and reads the profiles of a newer GPU
          from its host. It also explains when no host offers a profile because the
          GPUs are in the other MIG mode.
        - esxi_gpu - ``esxi_gpu_before_batch`` and ``esxi_gpu_after_batch`` run your
          own tasks before and after each batch of hosts.
        - esxi_gpu - ``esxi_gpu_clusters`` declares several vSphere clusters in one
          site file, each with its own settings and host driver.
        - esxi_gpu - the plan, the run and the summary name every VM that is shut
          down. A failure names the VMs that are still off and the changes that are
          still pending. ``esxi_gpu_result`` has ``outages``, ``migrations``, ``vms_off``
          and ``settings_changed``.
        - gpu_audit - a finding about a node names its ESXi host, and includes the
          events and the log of the failing pod. The role's result has ``verdict``.
        - gpu_capacity_report - the JSON file has the new keys ``left_out``, ``partial``
          and a host's ``problem``, and keeps its format version. The CSV file has
          the new last column ``partial``. The Prometheus file has ``gpuops_cluster_profile_partial``
          and ``gpuops_host_profile_partial``.
        - gpu_capacity_report, gpu_report - add ``group_by``, ``attribute``, ``load_hours``
          and ``idle_percent``. A GPU that no VM uses is now called free, and idle
          means allocated but without load.
        - 'gpu_capacity_report, gpu_report - the load of busy GPUs changes the files
          in most runs. The module then returns ``only_load_changed``, and the role
          reports no change. With ``load_hours: 0``, no load is read.'
        - gpu_driver - add the option ``daemon_version``. Each host's row has ``change``
          and ``target_version``. The module names the vGPU VMs whose guest driver
          it cannot see.
        - gpu_driver, host_evacuation_info, host_maintenance, host_rollout_info -
          before a host goes down, DRS simulates the evacuation, which checks CPU,
          memory, affinity rules and HA's reserve.
        - 'gpu_graphics, gpu_passthrough - add ``when_in_use`` and ``check_privileges``,
          and for ``gpu_graphics`` also ``assume_passthrough``. ``on_unreachable:
          skip`` also skips a host that cannot be read.'
        - gpu_node_info - return ``excluded_by``.
        - gpu_operator, kubeflow, network_operator, supervisor_namespace, tkg_cluster,
          tkg_standalone_cluster, vsan_services - return ``disruptions``. A failure
          for lack of an ``allow_*`` option names it in ``needs``.
        - gpu_operator, network_operator - a change names the old and the new version,
          the nodes whose driver restarts, and the pods that stop. With ``allow_driver_restart``,
          an upgrade that left a node in ``upgrade-failed`` is retried.
        - gpu_shift, tkg_gpu_cluster - when too few GPUs are free, the error says
          whether moving VMs would help. The check counts device groups. On vSphere
          9 it also logs in to the Supervisor, and takes the namespace's reservations
          into account.
        - gpu_vm_pool - a large pool fills with less traffic and CPU time, because
          only the hosts and VMs that changed are read again after each start.
        - gpu_vm_pool, vm_gpu - if two VMs have the same name, the error lists their
          folders.
        - host_evacuation_info - report a stun time that DRS does not accept, HA's
          admission control, and HA's failover hosts. On vSphere 9, ask vCenter for
          the free capacity if it cannot be calculated.
        - host_maintenance - the new option ``planned_outages`` lists the only VMs
          that the module may stop.
        - host_maintenance, host_rollout_info - return ``outages``, ``migrations``
          and ``vms_off``.
        - host_rollout_info - add ``assume_hosts``, ``vsan_mode`` and ``assume_vgpu_migration.stun_time_limit``.
        - kubeflow - support release 26.03.1, and add ``image_overrides``. An upgrade
          replaces a workload or binding whose immutable selector or role differs.
          An error names every check that failed.
        - 'site, create_cluster - a cluster may have ``state: absent`` if ``tkg_gpu_cluster_confirm_delete``
          names it.'
        - site_check - return ``check_mode``.
        - supervisor_info - return ``zones``, and ``problem`` for a Supervisor that
          cannot be read.
        - supervisor_namespace, gpu_namespace - the new option ``limits`` caps CPU
          and memory. On vSphere 9, ``zones`` reserves VMs of a class, and can keep
          a namespace from using other GPUs. The plan names what ``force`` deletes,
          and the role that a grant replaces.
        - tkg_cluster - add ``proxy``, ``trusted_cas``, ``variables``, ``control_plane.os_version``
          and a pool's ``zone``. ``node_changes`` have ``starts_nodes``, and a timeout
          says how many nodes are ready.
        - tkg_cluster, tkg_standalone_cluster - ``changes`` name the nodes that are
          replaced or removed. ``tkg_standalone_cluster`` returns ``management_cluster``.
        - tkg_gpu_cluster - one task now changes a cluster and waits for it, so the
          number of ready nodes is shown once. For a running count, repeat ``tkg_cluster_info``
          with ``ready_nodes_seen``.
        - vgpu_consolidate - ``make_room_for`` migrates VMs so that more VMs of a
          vGPU profile or VM class fit. If they cannot fit, it returns ``short_by``
          and ``would_help``.
        - vm_class_pci - each change names the namespaces that the class is bound
          to, and counts the VMs of that class.
        - vm_class_pci, vm_gpu - the new option ``device_groups`` gives a VM an NVLink
          pair or an HGX partition.
        - vm_gpu - ``name`` and ``moid`` may be given together if they name the same
          VM. ``unknown_devices`` lists devices of a type that the installed pyvmomi
          does not know.
        - vsan_policy - return ``namespaces_bound``. The result of the role vsan_storage
          has ``policies_bound``.
        - vsan_services - with ``force``, ``changes`` name the file shares whose clients
          can lose access.
      release_summary: This release is for estates that are already in use. It exports
        an existing estate as a site file, tries changes on a copy of it, upgrades
        the NVIDIA drivers from the hosts to the VKS clusters, and reports who uses
        the GPUs. It also refuses more unsafe changes than 0.2.0 did. Before you upgrade,
        read the breaking changes, which each give the step to take, and run your
        playbooks with ``--check``. Existing site files, journals, JSON reports and
        Kubeflow installations still work.
    fragments:
      - 0.3.0.yml
    modules:
      - description: Export the GPU configuration of a vCenter as a site file and
          a snapshot
        name: gpu_export
        namespace: ''
      - description: Show who uses the GPUs, and which GPUs are idle
        name: gpu_usage_info
        namespace: ''
      - description: Write the plan or the record of one of the collection's playbooks
        name: plan_file
        namespace: ''
      - description: List vSphere Namespaces with their VM classes, libraries, storage
          policies, access and quotas
        name: supervisor_namespace_info
        namespace: ''
    release_date: '2026-12-31'
