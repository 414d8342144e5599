"""Every rule of the audit, in the order of the chain from the host to the notebook."""

from __future__ import annotations

from . import clusters, hosts, kubeflow, nodes, rollouts, storage, supervisor, vm_classes

RULES = tuple(
    rule
    for part in (rollouts, hosts, vm_classes, supervisor, clusters, nodes, storage, kubeflow)
    for rule in part.RULES
)
RULE_IDS = tuple(rule.id for rule in RULES)
