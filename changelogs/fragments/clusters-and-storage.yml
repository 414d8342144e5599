---
minor_changes:
  - tkg_cluster - new options ``proxy``, ``trusted_cas``, ``variables``, ``control_plane.os_version`` and a pool's ``zone``.
  - tkg_cluster, tkg_standalone_cluster - ``changes`` name the nodes that are replaced or removed, and the role
    tkg_gpu_cluster shows them beside the server that takes the change.
  - tkg_standalone_cluster - returns ``management_cluster`` and ``api_server``.
  - vsan_services - with ``force``, ``changes`` name the file shares whose clients can lose access.
  - Kubernetes modules - ``kubeconfig`` takes a list such as ``a.yml:b.yml``.
breaking_changes:
  - tkg_cluster - a new pool whose VM class has an NVIDIA GPU is a GPU pool, with Ubuntu, two volumes and a taint. Give it
    a false ``gpu`` to decline that.
  - tkg_cluster - a new GPU pool gets no taint if that would leave the cluster without a worker for other pods. Declare
    the taint in ``taints`` to have it anyway.
  - tkg_cluster - a change that would leave GPU pools on different Ubuntu versions is refused. Give all of them the same
    ``os_version``.
  - tkg_standalone_cluster - deleting a cluster or removing nodes needs ``management_cluster``. Add it to the task, or to
    the cluster in the site file; the refusal gives the current name. The CLI's account must be able to list the clusters
    in ``tkg-system``.
  - tkg_standalone_cluster - the environment variable ``VSPHERE_INSECURE`` no longer reaches the CLI. Put it into
    ``config``, or better give ``VSPHERE_TLS_THUMBPRINT``.
  - Kubernetes modules - a kubeconfig user with ``as`` is refused, since the modules acted without that impersonation.
    Use a context without it.
bugfixes:
  - tkg_cluster - a new GPU pool takes the Ubuntu version of the other GPU pools, and every new pool the cluster's content
    library.
  - tkg_cluster - a new cluster gets the newest ClusterClass that supports its version, and an upgrade checks that the
    release has the control plane's OS.
  - tkg_cluster_info - a cluster of someone's own ClusterClass no longer fails the list, nor one that is being deleted a
    wait that does not name it.
  - tkg_standalone_cluster - a Supervisor as the CLI's context, the management cluster's own name, and a ``version`` that
    a class-based ``config_file`` contradicts are refused. A cluster without worker pools can be read and deleted.
  - tkg_standalone_cluster - workers on vSphere get the MMIO space that vm_gpu advises, such as 64 GB for an L4.
  - tkg_gpu_cluster, vsan_storage - the keyword ``check_mode`` works like ``--check``.
  - vsan_services - waits for an appliance that is still being downloaded, has vSAN try a changed domain on the network
    first, and no longer moves the file servers of shares that come back with the service without ``force``.
  - vsan_services - knows the file volumes of a Supervisor that spans zones from any of its clusters.
  - vsan_policy - a cluster whose vSAN settings cannot be read no longer matters if another has the hosts.
  - Kubernetes modules - a refreshed OIDC token is saved in the kubeconfig, so a single-use refresh token no longer locks
    kubectl out. No ``client-secret`` is needed, and the provider's certificate is verified.
  - Kubernetes modules - a pod that asks for a quantity such as ``4Ki`` of a GPU resource no longer causes a traceback.
