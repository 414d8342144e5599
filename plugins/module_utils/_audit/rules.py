"""Every rule of the audit, in the order of the chain from the host to the notebook."""

from __future__ import annotations

from . import hosts as audit_hosts
from . import kubeflow as audit_kubeflow
from . import nodes as audit_nodes
from . import rollouts as audit_rollouts
from . import storage as audit_storage
from . import supervisor as audit_supervisor

RULES = tuple(
    rule
    for part in (audit_rollouts, audit_hosts, audit_supervisor, audit_nodes, audit_storage, audit_kubeflow)
    for rule in part.RULES
)
RULE_IDS = tuple(rule.id for rule in RULES)
