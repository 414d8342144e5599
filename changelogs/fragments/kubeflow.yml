---
breaking_changes:
  - >-
    kubeflow - a first install without ``version`` or ``source`` gets 26.03.1, since images of v1.10.2 can no longer be
    pulled. Its ``pipelines`` and ``training`` need git and GitHub to render. An installation keeps its release. Give
    ``version`` to install another.
  - >-
    kubeflow - Istio's images come from ``docker.io/istio``, since Istio has closed its other registries. Without
    ``registry``, the next run restarts istiod, the gateways and the CNI pods; restart pods with a sidecar yourself
    afterwards. An existing ``registry`` keeps its paths until ``version`` or ``registry`` changes; fill it from the
    list of ``--check`` then.
  - >-
    kubeflow - an object with an image that its publisher has deleted is refused, such as Pipelines' MinIO in v1.10.2
    and v1.9.1. Name a copy in ``image_overrides``, or upgrade.
  - >-
    kubeflow - a ``registry`` on a public host, such as ``ghcr.io/team``, also gets the images of that host. Copy those
    that ``--check`` lists.
  - kubeflow - an older ``version`` than the installed one is refused. Set ``allow_downgrade`` to permit it.
  - >-
    kubeflow - a database's Secret that was deleted is not generated again while its volume exists. Restore the Secret,
    or delete the volume claim.
  - >-
    kubeflow role and playbook - check mode fails where a real run would, such as on a missing cluster or storage class,
    after it has listed the plan and the images. To get only the images for a cluster that does not exist yet, read
    them from that output or call the module.
  - >-
    kubeflow role, gpu_audit - an item with a ``name`` and no connection means the site's cluster or the kubeconfig
    context of that name, and no longer the current context. Give the item a connection to keep ``name`` as a label.
  - >-
    gpu_audit - within a severity, findings that stop running work come first, and so may be ``first_broken_link``.
    Select findings by ``id`` where you relied on their order.
minor_changes:
  - kubeflow - installs 26.03.1, and has the option ``image_overrides``.
  - kubeflow - a refusal names every check that failed, and the playbook's summary names each API server.
  - kubeflow - an upgrade replaces a workload or binding whose immutable selector or role differs.
  - gpu_audit - has the rules ``rollout.hosts``, ``rollout.vms``, ``node.one_os`` and ``kubeflow.images``.
  - gpu_audit - a node's finding names its ESXi host, and has the events and the log of its failing pod.
bugfixes:
  - kubeflow - with ``registry``, Istio's ``hub`` in v1.9.1 led to a path that the list of images lacked.
  - kubeflow - ``images_left`` finds images on any host.
  - kubeflow - an installation whose record was deleted is no longer moved to the default release.
  - kubeflow - a byte order mark is no part of a password.
  - gpu_audit - reads every cluster of a Supervisor that spans zones.
  - gpu_audit - a host, VM or cluster that cannot be read costs only its own checks.
  - gpu_audit - reports a node that a failed driver upgrade left cordoned, and not one that a label excludes.
