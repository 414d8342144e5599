"""Every rule of the audit, in the order of the chain from the host to the notebook."""

from __future__ import annotations

from . import audit_hosts, audit_kubeflow, audit_nodes, audit_storage, audit_supervisor

RULES = (*audit_hosts.RULES, *audit_supervisor.RULES, *audit_nodes.RULES, *audit_storage.RULES, *audit_kubeflow.RULES)
RULE_IDS = tuple(rule.id for rule in RULES)
