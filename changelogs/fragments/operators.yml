---
breaking_changes:
  - gpu_operator role - an item with a ``name`` and no connection means the site's cluster of that name, or else the
    kubeconfig context of that name. It went to the current context. To keep that, give the item a ``context`` or a
    ``kubeconfig``, or drop its ``name``. Two items with the same connection are refused; merge them.
  - gpu_operator, network_operator - an older driver or chart than the installed one is refused. Declare the installed
    version, or set ``allow_downgrade``. A driver that was patched into the ClusterPolicy counts as installed.
  - Kubernetes modules - a CA in ``ca_cert``, ``K8S_AUTH_SSL_CA_CERT`` or the kubeconfig is checked even if
    ``K8S_AUTH_VERIFY_SSL`` is false. Correct the CA, or set ``validate_certs`` to false.
  - network_operator - a change of the NIC driver drains one node at a time, and needs ``allow_driver_restart`` on every
    cluster that runs the driver. To replace its pods yourself, set ``policy.ofedDriver.upgradePolicy.autoUpgrade`` to
    false.
  - gpu_operator - a licence token that was stored with a byte order mark is replaced by the same token without it. Run
    once with ``allow_driver_restart``.
minor_changes:
  - Kubernetes modules - results and failures have ``api_server``. The role gpu_operator prints it, and returns it in
    ``clusters``.
  - gpu_operator, network_operator - a change names each version as ``from -> to``, the nodes whose driver restarts and
    the pods that stop.
  - gpu_operator, network_operator - with ``allow_driver_restart``, an upgrade that left a node in ``upgrade-failed`` is
    tried again.
  - gpu_node_info - new result ``excluded_by``.
bugfixes:
  - gpu_operator, network_operator - pods that the operator would not evict, and a cordoned node that would hold up the
    upgrade, are named before anything is written. The task timed out and left a node cordoned.
  - gpu_operator, network_operator - the wait lasts until every node is back in service, and ends at once when an
    upgrade has failed.
  - gpu_operator, network_operator - install on a cluster whose workers all have a taint.
  - gpu_operator, network_operator - a byte order mark is no part of ``license_token``, ``registry_password`` or
    ``api_key``.
  - gpu_operator, network_operator - charts are checked against the cluster's Kubernetes version and APIs, so values that
    enable Dynamic Resource Allocation install.
  - gpu_operator, network_operator - a subchart such as SR-IOV can be enabled on an existing release. Its CRDs were
    missing.
  - gpu_operator - chart v25.3.4 can be removed when its registry needs a login.
  - network_operator - a new NIC driver version reaches the nodes.
  - network_operator - without any card, ``expected_nodes`` of 0 succeeds, and any other number fails at once with
    advice. Both timed out.
  - network_operator - ``registry`` and its login also hold for the SR-IOV and maintenance subcharts, and ``images``
    lists those of SR-IOV. A release with a registry gets one Helm upgrade for this, which restarts no driver.
  - gpu_validate - a node labelled ``nvidia.com/gpu.deploy.operands=false`` is ``excluded``, and the others are tested.
  - gpu_validate - probes use the operator's runtime class, take no Istio sidecar, and state CPU and memory where a quota
    demands it. A refusal names its real cause.
  - gpu_validate - says that it cannot test GPUs that are offered through Dynamic Resource Allocation.
