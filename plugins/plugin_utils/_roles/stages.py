"""Which tasks of which roles the playbooks site and create_cluster run, in their rehearsal and after it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .common import Options

CONVERGE = "converge"


class Stage(NamedTuple):
    """`rehearsal` and `proof` are task files. The proof is what is left to do where the rehearsal found no work."""

    role: str
    declared_by: tuple[str, ...]
    rehearsal: str
    proof: str | None = None


STAGES = {
    "hosts": Stage("esxi_gpu", ("graphics", "passthrough", "driver", "vgpu_migration", "overrides"), "rehearse"),
    "classes": Stage("gpu_vm_class", ("classes",), "classes"),
    "namespaces": Stage("gpu_namespace", ("namespaces", "library"), "namespaces", "prove"),
    "clusters": Stage("tkg_gpu_cluster", ("clusters",), "clusters", "prove"),
    "report": Stage("gpu_report", (), "rehearse", "report"),
}


def _files(stage: Stage) -> tuple[str, str, str | None]:
    """The task files for the preflight, the real run, and what is left where the preflight found no work."""
    if (Path(__file__).parents[3] / "roles" / stage.role / "tasks/preflight.yml").exists():
        return "preflight", "apply", stage.proof and "verify"
    return stage.rehearsal, CONVERGE, stage.proof


def roles(names: Sequence[str]) -> list[str]:
    return [STAGES[name].role for name in names]


def declared_stages(names: Sequence[str], variables: Mapping[str, bool]) -> dict[str, bool]:
    """`names` are the playbook's stages, and `variables` is what site_check found."""
    declared = {name: any(variables.get(f"{it.role}_{key}") for key in it.declared_by) for name, it in STAGES.items()}
    # A site that has a vCenter gets its report without asking.
    declared["report"] = any(declared[name] for name in ("hosts", "classes", "namespaces")) or any(
        name.startswith("gpu_report_") for name in variables
    )
    return {name: name in names and declared[name] for name in STAGES}


def first_tasks(name: str, check_mode: bool) -> str:
    return _files(STAGES[name])[1 if check_mode else 0]


def second_pass(rehearsed: Mapping[str, Any], check_mode: bool) -> list[Options]:
    """The rehearsal stands until the first stage that has work, since that may change what the later ones find."""
    stages, stands = [], True
    for name, stage in () if check_mode else STAGES.items():
        included = rehearsed[name]["included"]
        if included and not included.get("skipped"):
            stands = stands and rehearsed[name]["settled"]
            if tasks := _files(stage)[2 if stands else 1]:
                stages.append({"name": name, "role": stage.role, "tasks": tasks})
    return stages
