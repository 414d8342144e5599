"""The report in Prometheus's text format, for node_exporter's textfile collector. What is not known has no sample."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from . import view
from .document import Report, Row

Sample = tuple[str, "float | None"]

GIB = 1024**3
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
PROFILE_FIGURES = {
    "consumed": "Slots of the profile that running VMs hold.",
    "remaining": "Slots of the profile that are free and not reserved.",
    "max": "Slots of the profile if no VM ran.",
    "unused_reservation": "Slots of the profile that are reserved but unused.",
    "remaining_if_host_fails": "Slots of the profile that remain after the worst failure of one host.",
}
GPU_FIGURES = {
    "memory_gb": ("memory_bytes", "Memory of the GPU."),
    "used_gb": ("memory_used_bytes", "Memory of the GPU that VMs hold."),
    "stranded_gb": ("memory_stranded_bytes", "Free memory of the GPU that no further vGPU can take."),
}
# The metric, the factor that leads to its unit, and its description.
LOAD_FIGURES = {
    "average_percent": ("average_ratio", 0.01, "Mean utilisation of the whole GPU."),
    "peak_percent": ("peak_ratio", 0.01, "Highest sample of the GPU's utilisation."),
    "history_hours": ("window_seconds", 3600, "Time that the mean and the peak of the GPU's utilisation span."),
    "idle_hours": ("idle_seconds", 3600, "Time for which the allocated GPU is known to have been idle."),
}
OWNER_FIGURES = {
    "vms": ("vms", 1, "Running VMs of the owner that hold GPU memory."),
    "allocated_gb": ("memory_allocated_bytes", GIB, "GPU memory that the owner's running VMs hold."),
    "idle_gb": ("memory_idle_bytes", GIB, "GPU memory that the owner's VMs hold on idle GPUs."),
    "powered_off_vms": ("powered_off_vms", 1, "Stopped and suspended VMs of the owner that would claim a GPU."),
    "powered_off_gb": ("memory_powered_off_bytes", GIB, "GPU memory that the owner's stopped VMs would claim."),
    "partial": ("partial", 1, "1 if the owner's sums lack memory that vCenter does not reveal."),
}
LOAD = re.compile(r"^(?:# \w+ )?gpuops_(?:gpu_load|gpu_state|owner_memory_idle).*\n", re.MULTILINE)


def render(report: Report) -> str:
    vcenter = _labels({"vcenter": report["vcenter"]["address"]})
    lines = []
    metrics = (*_profile_metrics(report), *_gpu_metrics(report), *_host_metrics(report), *_owner_metrics(report))
    for name, description, samples in metrics:
        known = [f"gpuops_{name}{{{vcenter},{labels}}} {value:.15g}" for labels, value in samples if value is not None]
        if known:
            lines += [f"# HELP gpuops_{name} {description}", f"# TYPE gpuops_{name} gauge", *known]
    return "".join(f"{line}\n" for line in lines)


def _profile_metrics(report: Report) -> Iterator[tuple[str, str, Iterable[Sample]]]:
    """Clusters and hosts have metrics of their own, so that a sum counts nothing twice."""
    for scope in ("cluster", "host"):
        rows = [
            (_place(row, profile=view.subject(row), profile_id=row["profile_id"]), row)
            for row in report["capacity"]
            if row["scope"] == scope
        ]
        for key, description in PROFILE_FIGURES.items():
            yield f"{scope}_profile_{key}", description, [(labels, row[key]) for labels, row in rows]
        yield (
            f"{scope}_profile_remaining_at_least",
            "Slots of the profile that are certainly free, where the exact number is not known.",
            [(labels, row["remaining_at_least"]) for labels, row in rows if row["remaining"] is None],
        )
        yield (
            f"{scope}_profile_partial",
            "1 where a host or VM that the profile's figures should cover could not be read.",
            [(labels, 1) for labels, row in rows if row.get("partial")],
        )
        yield (
            f"{scope}_profile_zero_reason",
            "1 where no slot of the profile remains, with the reason as a label.",
            [(f"{labels},{_labels({'reason': row['zero_reason']})}", 1) for labels, row in rows if row["zero_reason"]],
        )
    yield (
        "report_info",
        "1 for each source of the profiles' figures.",
        [(_labels({"source": source}), 1) for source in sorted(view.sources(report))],
    )


def _gpu_metrics(report: Report) -> Iterator[tuple[str, str, Iterable[Sample]]]:
    gpus = [(_place(gpu, address=gpu["address"], model=gpu["model"] or gpu["name"]), gpu) for gpu in report["gpus"]]
    for key, (name, description) in GPU_FIGURES.items():
        yield f"gpu_{name}", description, [(labels, gpu[key] and gpu[key] * GIB) for labels, gpu in gpus]
    yield "gpu_vms", "Running VMs on the GPU.", [(labels, len(gpu["vms"])) for labels, gpu in gpus]
    found = view.loads(report)
    loads = [(labels, found[gpu["host_moid"], gpu["address"]]) for labels, gpu in gpus if found]
    yield (
        "gpu_state",
        "1, with the GPU's state as a label: free, idle, busy or unknown.",
        [(f"{labels},{_labels({'state': load['state']})}", 1) for labels, load in loads],
    )
    for key, (name, factor, description) in LOAD_FIGURES.items():
        yield f"gpu_load_{name}", description, [(labels, load[key] and load[key] * factor) for labels, load in loads]


def _owner_metrics(report: Report) -> Iterator[tuple[str, str, Iterable[Sample]]]:
    """The scope keeps apart the series of two reports on one vCenter."""
    owners = [
        (_labels({"scope": report["scope"], "owner": row["group"], "kind": row["kind"]}), row)
        for row in report.get("usage", ())
    ]
    for key, (name, factor, description) in OWNER_FIGURES.items():
        yield f"owner_{name}", description, [(labels, row[key] and row[key] * factor) for labels, row in owners]


def _host_metrics(report: Report) -> Iterator[tuple[str, str, Iterable[Sample]]]:
    hosts = [(_place(host), {**host, "reachable": host["state"] == "connected"}) for host in report["hosts"]]
    for key, description in (
        ("reachable", "1 if vCenter can reach and read the host."),
        ("in_maintenance", "1 if the host is in maintenance mode."),
        ("reboot_required", "1 if the host waits for a reboot."),
    ):
        yield f"host_{key}", description, [(labels, host[key]) for labels, host in hosts]
    clusters = {host["cluster_moid"]: host["cluster"] for host in report["hosts"] if host["cluster_moid"]}
    drift = Counter(row["cluster_moid"] for row in report["drift"])
    yield (
        "cluster_drift_settings",
        "Settings in which the GPU hosts of the cluster differ.",
        [(_labels({"cluster": name, "moid": moid}), drift[moid]) for moid, name in clusters.items()],
    )


def _place(row: Row, **more: str | None) -> str:
    """The MOID keeps the series of objects with one name apart: a repeated series spoils the whole scrape."""
    place = {key: row[key] for key in ("cluster", "host")}
    return _labels({**place, "moid": row["host_moid"] or row["cluster_moid"], **more})


def _labels(values: Mapping[str, str | None]) -> str:
    return ",".join(f'{name}="{value.translate(ESCAPES)}"' for name, value in values.items() if value)
