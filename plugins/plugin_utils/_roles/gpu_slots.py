"""Whether the hosts have room for the GPU nodes that a role is about to add."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._core.errors import InvalidInput
from ...module_utils._core.text import counted, folded, listing
from ...module_utils._gpu.models import MODEL_BY_FAMILY, VgpuType, models_of, parse_vgpu
from .common import Options, fingerprint, given

Row = Mapping[str, Any]
NVIDIA = "10de:"
ALIASES = {"cluster_name": "cluster", "datacenter_name": "datacenter"}
MODES = ("fail", "warn", "skip")
VARIABLE = "tkg_gpu_cluster_check_slots"


class Slot(NamedTuple):
    """A vGPU profile, or a DirectPath device with its label."""

    name: str
    is_vgpu: bool
    label: str | None = None

    @property
    def is_gpu(self) -> bool:
        return self.is_vgpu or self.name.startswith(NVIDIA)

    def __str__(self) -> str:
        kind = "vGPU" if self.is_vgpu else "DirectPath device"
        return f"{kind} {self.name}" + (f" ({self.label})" if self.label else "")


def mode(value: object, variable: str = VARIABLE) -> str:
    word = str(value).strip().lower()
    if word not in MODES:
        raise InvalidInput(f"{variable} must be one of {listing(MODES)}, not {value!r}.")
    return word


def adds_nodes(planned: Row) -> bool:
    """Whether a plan of tkg_cluster starts nodes in a pool that may need a device."""
    return any(_starts_nodes(change) for change in planned.get("node_changes") or ())


def vcenter_options(calls: Row) -> Options:
    """The vCenter connection and scope within a cluster's `supervisor`."""
    supervisor = calls["cluster"]["supervisor"]
    options = {ALIASES.get(key, key): value for key, value in supervisor.items()}
    return given({**options, "address": None, "namespace": None, "workload_cluster": None})


def place(calls: Row) -> str:
    """The same for clusters that are sure to share their hosts."""
    options = vcenter_options(calls)
    return fingerprint([options.get("hostname"), options.get("datacenter"), options.get("cluster", calls["namespace"])])


def all_changes(calls: Row, earlier: Row, planned: Row) -> list[Row]:
    """The cluster's node changes, after those that `earlier` holds for its place."""
    return [*earlier.get(place(calls), ()), *planned["node_changes"]]


def not_made(calls: Row, earlier: Row, planned: Row, is_dry: bool) -> Options:
    return {**earlier, place(calls): all_changes(calls, earlier, planned)} if is_dry else {}


def vm_classes(read: Row, planned: Sequence[Row] = (), is_dry: bool = True) -> Options:
    """By name. In a dry run, a class that an earlier stage would write counts as that stage would leave it."""
    return {item["name"]: item for item in (*read.get("vm_classes", ()), *(planned if is_dry else ()))}


def capacity_call(calls: Row, supervisors: Row, changes: Sequence[Row], classes: Row) -> Options:
    """The options of dpp_capacity. Empty if no slot is needed, or if it is not known where the nodes would run."""
    options, needed = {**vcenter_options(calls), "per_host": True}, _needs(changes, classes)
    home = next((item for item in supervisors.get("supervisors", ()) if calls["namespace"] in item["namespaces"]), None)
    if home and home["zones"]:
        options = given({**options, "cluster": None, "esxi_hostname": _hosts_in_reach(home["zones"], changes)})
    elif home:
        options["cluster"] = home["moid"]
    selectors = {
        "vgpu_profiles": [slot.name for slot in needed if slot.is_vgpu] or None,
        "directpath_devices": [{"device": slot.name, "label": slot.label} for slot in needed if not slot.is_vgpu]
        or None,
        "gpus": bool(_competing(needed)) or None,
    }
    return {**options, **given(selectors)} if needed and (home or "cluster" in options) else {}


def _hosts_in_reach(zones: Sequence[Row], changes: Sequence[Row]) -> list[str]:
    """The nodes of a pool without a zone may start in any."""
    named = {change.get("zone") for change in changes if _starts_nodes(change)}
    chosen = [zone for zone in zones if zone["name"] in named]
    return [host for zone in (chosen if len(chosen) == len(named) else zones) for host in zone["hosts"]]


def has_gpu(vm_class: Row) -> bool:
    return any(slot.is_gpu for slot in _slots_of(vm_class))


def wrong_nodes(calls: Row, changes: Sequence[Row], classes: Row) -> list[str]:
    """Pools that would start and then fail validation, because they have GPUs and the Supervisor's default OS."""
    return [
        f"Pool {change['pool']} of cluster {calls['name']} has the GPU class {change['vm_class']}, but its nodes would "
        f"run {change['os'].capitalize()}, for which NVIDIA has no driver. Set gpu: true on it, which selects Ubuntu."
        for change in filter(_starts_nodes, changes)
        if calls["stack"]["validation"] is not None
        and change["os"] not in (None, "ubuntu")
        and has_gpu(classes.get(change["vm_class"], {}))
    ]


def verdict(
    changes: Sequence[Row], classes: Row, answer: Row, cluster: str, asked: str, variable: str = VARIABLE
) -> Options:
    """`changes` are the node changes of this cluster and, in a dry run, of those before it."""
    rows = answer.get("capacity") or ()
    short: list[str] = []
    unknown = [
        f"vCenter did not show the VM class {name}"
        for name in sorted({change["vm_class"] for change in changes if _starts_nodes(change)} - set(classes))
    ]
    if answer.get("error_code"):
        (short if answer["error_code"] == "not_found" else unknown).append(answer["msg"])
    for slot, count in () if answer.get("error_code") else _needs(changes, classes).items():
        free, reason = _remaining(slot, [row for row in rows if row["scope"] == "cluster"])
        if free is None:
            unknown.append(f"for {slot}, {reason}")
        elif free < count:
            because = f" ({reason.replace('_', ' ')})" if reason else ""
            short.append(f"The nodes need {counted(count, 'more slot')} of {slot}, with {free} free{because}.")
    short = short or _split_devices(changes, classes, rows)
    for group in () if short or unknown else _competing(_needs(changes, classes)):
        gpus = _gpus_for(group, rows, answer["gpus"])
        together = " and ".join(f"{counted(count, 'more slot')} of {slot}" for slot, count in group.items())
        if any(gpu["free_gb"] is None or gpu["mode"] is None for gpu in gpus):
            unknown.append(f"{together} need the same GPUs, whose free memory is not known")
        elif not _could_hold(gpus, group):
            short.append(f"The nodes need {together}. These profiles use the same GPUs, which cannot hold them all.")
    if short and _frees_other_gpus(changes, classes):
        unknown, short = [*unknown, f"{' '.join(short)} Nodes of another class that go may make room"], []
    way_out = f"Set {variable} to warn or skip if the nodes can run elsewhere."
    problem = " ".join([f"Too few GPU slots are free for cluster {cluster}.", *short, *_advice(changes), way_out])
    doubts = "; ".join(item.rstrip(".") for item in unknown)
    doubt = f"Cannot tell if the hosts have room for cluster {cluster}: {doubts}."
    fails = bool(short) and mode(asked, variable) == "fail"
    return {
        "failure": problem if fails else None,
        "warnings": [problem] * (bool(short) and not fails) + [doubt] * bool(unknown),
    }


def _starts_nodes(change: Row) -> bool:
    return bool(change["replaced"] or change["nodes"] > change["nodes_before"])


def _slots(vm_class: str | None, classes: Row) -> Counter[Slot]:
    return _slots_of(classes.get(vm_class or "", {}))


def _slots_of(row: Row) -> Counter[Slot]:
    vgpus = [Slot(folded(name), True) for name in row.get("vgpus") or ()]
    devices = [Slot(item["device"], False, item["label"] or None) for item in row.get("directpath_devices") or ()]
    return Counter([*vgpus, *devices])


def _balance(changes: Iterable[Row], classes: Row) -> Counter[Slot]:
    """Slots taken, less slots given up. A pool that replaces nodes briefly holds those of one node twice."""
    balance: Counter[Slot] = Counter()
    for change in changes:
        old, new = _slots(change["vm_class_before"], classes), _slots(change["vm_class"], classes)
        for slot in old | new:
            spare = min(old[slot], new[slot]) if change["needs_spare_node"] else 0
            balance[slot] += change["nodes"] * new[slot] - change["nodes_before"] * old[slot] + spare
    return balance


def _needs(changes: Iterable[Row], classes: Row) -> Counter[Slot]:
    return +_balance(changes, classes)


def _frees_other_gpus(changes: Sequence[Row], classes: Row) -> bool:
    """Profiles share GPUs, so the room that one gives up may serve another."""
    balance = _balance(changes, classes)
    return any(slot.is_vgpu for slot in -balance) and all(slot.is_vgpu for slot in +balance)


def _remaining(slot: Slot, rows: Sequence[Row]) -> tuple[int | None, str]:
    """The free slots in the rows of some clusters or of one host, and why that is 0 or not known."""
    own = [row for row in rows if _is_about(slot, row)]
    unknown = [row["problem"] or "" for row in own if row["remaining"] is None]
    if unknown or not own:
        return None, next(iter(unknown), "there is no figure")
    free = sum(row["remaining"] for row in own)
    reasons = dict.fromkeys(row["zero_reason"] or row["problem"] for row in own if len(own) == 1 or not free)
    return free, listing(filter(None, reasons))


def _is_about(slot: Slot, row: Row) -> bool:
    device = row["directpath_device"] or {}
    return slot in (
        Slot(folded(row["vgpu_profile"] or ""), True),
        Slot(device.get("device", ""), False, device.get("label")),
    )


def _type_of(slot: Slot) -> VgpuType:
    return parse_vgpu(slot.name) or VgpuType(slot.name, 0, "")


def _competing(needs: Counter[Slot]) -> list[Counter[Slot]]:
    """The groups of vGPU profiles that run on the same GPUs: those of one model, either all MIG or all time-sliced."""
    groups: dict[tuple[str, bool], Counter[Slot]] = {}
    for slot in (slot for slot in needs if slot.is_vgpu):
        vgpu = _type_of(slot)
        groups.setdefault((vgpu.family, bool(vgpu.slices)), Counter())[slot] = needs[slot]
    return [group for group in groups.values() if len(group) > 1]


def _gpus_for(group: Counter[Slot], rows: Sequence[Row], gpus: Sequence[Row]) -> list[Row]:
    """The GPUs that may take a profile of the group. One of a model that the tables lack is assumed to."""
    vgpu = _type_of(next(iter(group)))
    hosts = {row["host_moid"] for row in rows if row["remaining"] != 0 and any(_is_about(slot, row) for slot in group)}
    modes = (None, "mig") if vgpu.slices else (None, "same_size", "mixed_size")

    def is_of_family(gpu: Row) -> bool:
        families = {model.family for model in models_of(gpu["id"])}
        return not families or vgpu.family in families or vgpu.family not in MODEL_BY_FAMILY

    return [gpu for gpu in gpus if gpu["host_moid"] in hosts and gpu["mode"] in modes and is_of_family(gpu)]


def _could_hold(gpus: Sequence[Row], group: Counter[Slot]) -> bool:
    """False only if no placement holds them all. A GPU in same-size mode takes one size, and any other a mix."""
    left: Counter[int] = Counter()
    for slot, count in group.items():
        left[_type_of(slot).size_gb] += count
    for gpu in sorted(gpus, key=lambda gpu: gpu["locked_to_size_gb"] is None):
        if gpu["mode"] == "same_size":
            sizes = [size for size in left if gpu["locked_to_size_gb"] in (None, size)]
            taken = [(min(left[size], gpu["free_gb"] // size), size) for size in sizes]
            count, size = max(taken, key=lambda item: item[0] * item[1], default=(0, 0))
            left -= Counter({size: count})
    # A MIG profile's name rounds its memory up: two of 71 GB fit into 141.
    rounding = 0.5 if _type_of(next(iter(group))).slices else 0
    mixed = [gpu for gpu in gpus if gpu["mode"] != "same_size"]
    free = sum(gpu["free_gb"] + rounding * len(gpu["vms"]) for gpu in mixed)
    return bool(sum((size - rounding) * count for size, count in left.items()) <= free)


def _split_devices(changes: Sequence[Row], classes: Row, rows: Sequence[Row]) -> list[str]:
    """A node needs all its devices on one host, which the cluster's totals do not show."""
    if any(change["nodes"] < change["nodes_before"] or change["replaced"] for change in changes):
        return []
    hosts = {row["host_moid"] for row in rows if row["scope"] == "host"}
    messages = []
    for name in sorted({change["vm_class"] for change in changes}):
        slots = _slots(name, classes)
        added = sum(change["nodes"] - change["nodes_before"] for change in changes if change["vm_class"] == name)
        fits = [_nodes_that_fit(slots, [row for row in rows if row["host_moid"] == host]) for host in hosts]
        room = sum(fit or 0 for fit in fits)
        if sum(slots.values()) > 1 and fits and None not in fits and room < added:
            messages.append(
                f"A node of class {name} needs all its devices on one host, so there is room for {room} of {added}."
            )
    return messages


def _nodes_that_fit(slots: Counter[Slot], rows: Sequence[Row]) -> int | None:
    free = {slot: _remaining(slot, rows)[0] for slot in slots}
    return None if None in free.values() else min(((free[slot] or 0) // slots[slot] for slot in slots), default=0)


def _advice(changes: Sequence[Row]) -> list[str]:
    rolling = listing(change["pool"] for change in changes if change["needs_spare_node"])
    spare = f"Replacing nodes takes a spare slot; max_surge: 0 on the pool ({rolling}) needs none."
    return [spare] * bool(rolling) + ["Free a slot or ask for fewer nodes; dpp_capacity shows what holds them."]
