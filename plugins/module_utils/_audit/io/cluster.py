"""What the audit reads from a cluster. It only reads, and asks each vGPU driver pod for its licence."""

from __future__ import annotations

from ..._core.documents import Json, dig, name_of
from ..._core.errors import PermissionDenied
from ..._core.io.waiting import in_parallel
from ..._kube.gpu_node import gpu_nodes
from ..._kube.io.client import Kube
from ..._kube.io.gpu_node import unfinished_pods
from ..._kube.io.pod_evidence import read_evidence
from ..._kube.pods import evidence_parts, pod_trouble
from ..._kubeflow.io.cluster import read_kubeflow
from ..._operators.health import sick_pods
from ..._operators.io.gpu_operator import read_operator
from ..._operators.io.validation import read_licenses
from ..._operators.validation import Expectation, Survey
from ..facts import Inside
from ..request import Request
from ..rule import SKIPPED, Gap, attempt, is_skipped, known

# If more nodes than this have a failing pod, the cause is probably the same.
MOST_LOGS = 20


def read_inside(kube: Kube, request: Request) -> Inside | Gap:
    """A cluster that does not answer the first request is not asked again."""
    nodes = attempt(lambda: kube.items("/api/v1/nodes"))
    if isinstance(nodes, Gap) and nodes.cause != PermissionDenied.code:
        return nodes
    kubeflow = attempt(lambda: read_kubeflow(kube))

    def read_survey() -> Survey:
        # Only a rule for Kubeflow asks which GPUs are in use.
        pods = unfinished_pods(kube) if kubeflow and not isinstance(kubeflow, Gap) else []
        return Survey(read_operator(kube), gpu_nodes(known(nodes), pods))

    survey = attempt(read_survey)
    sick = attempt(lambda: _read_sick_pods(kube, known(survey)))
    asks = request.checks_license and not is_skipped("license.valid", request.skip)
    return Inside(
        nodes=nodes,
        survey=survey,
        licenses=attempt(lambda: read_licenses(kube, known(survey), Expectation(license_timeout=0)))
        if asks
        else Gap(SKIPPED, "The option check_license is false."),
        storage_classes=attempt(lambda: kube.items("/apis/storage.k8s.io/v1/storageclasses")),
        claims=attempt(lambda: kube.items("/api/v1/persistentvolumeclaims")),
        kubeflow=kubeflow,
        sick_pods={} if isinstance(sick, Gap) else sick,
    )


def _read_sick_pods(kube: Kube, survey: Survey) -> dict[str, str]:
    first: dict[str, Json] = {}
    for pod in sick_pods(survey.operator):
        if (node := dig(pod, "spec", "nodeName")) and len(first) < MOST_LOGS:
            first.setdefault(node, pod)

    def describe(pod: Json) -> str:
        parts = evidence_parts(*read_evidence(kube, pod)) or [pod_trouble(pod)]
        return f"pod {name_of(pod)} shows {'; '.join(parts).rstrip('.')}"

    return dict(zip(first, in_parallel(describe, first.values())))
