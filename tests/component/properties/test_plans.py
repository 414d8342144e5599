"""On random fleets and options, check mode foretells the real run, and planning again gives nothing."""

from __future__ import annotations

import os

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import Switches, VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, FIRST, L4, NIC, VERSIONS, fleet
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module

EXAMPLES = int(os.environ.get("GPUOPS_EXAMPLES", "1")) * 8
VGPUS, CLASSES = ("nvidia_l4-4q", "nvidia_l4-12c"), ("small", "large", "gpu")
SWITCHES = [
    "empty_lists_left_out",
    "unlisted_devices_kept",
    "omitted_label_kept",
    "unlisted_graphics_devices_kept",
    "rest_nulls",
    "graphics_needs_refresh",
    "patch_clears_reservations",
    "patch_clears_sibling_devices",
    "patch_clears_service_sibling",
    "hot_migration_as_string",
    "drs_options_replace",
]


def either(*values):
    return st.sampled_from(values)


def record(required=None, **optional):
    fixed = {key: it if isinstance(it, st.SearchStrategy) else st.just(it) for key, it in (required or {}).items()}
    return st.fixed_dictionaries(fixed, optional=optional)


def some(*values):
    return st.lists(either(*values), unique_by=str, max_size=len(values))


passthrough, labels, states = (
    either(False, True, "pending", "pending_off"),
    either("a", "b"),
    either("present", "absent"),
)
gpus = record({"model": "L4"}, passthrough=passthrough, label=labels, graphics=either("shared", None))
nics = record({"model": "ConnectX-6 Dx"}, passthrough=passthrough, label=labels)
hosts = record(
    {"devices": st.tuples(gpus, nics).map(lambda more: ["L4", *more]), "graphics": "sharedDirect"},
    live=st.booleans(),
    assignment_policy=either("performance", "consolidation"),
)
fleets = st.tuples(st.lists(hosts, min_size=1, max_size=3), st.booleans(), some(*CLASSES[:2]))
devices = {
    "vgpus": st.lists(either(*VGPUS), max_size=1),
    "directpath_devices": st.lists(record({"device": either(NIC, L4)}, label=labels), max_size=2),
}
descriptions = either("", "For the ML team", "Zo\u00eb's <lab> & more\n")
OPTIONS = {
    "gpu_passthrough": record(
        {
            "devices": st.lists(record({"device": either(NIC, L4, FIRST)}, label=labels), min_size=1, max_size=1)
            | st.lists(record({"device": NIC, "virtual_functions": either(0, 2, 4)}), min_size=1, max_size=1)
        },
        state=states,
        esxi_hostname=either("esx0"),
    ),
    "gpu_graphics": record(
        {"graphics_type": either("shared", "shared_direct")},
        assignment_policy=either("performance", "consolidation"),
        vgpu_mode=either("same_size", "mixed_size"),
        devices=either(L4, FIRST),
    ),
    "vgpu_migration": record({"enabled": st.booleans()}, drs_automation=st.booleans(), stun_time_limit=either(50, 100)),
    "vm_class_pci": record(
        {"name": either(*CLASSES), "cpu_count": either(2, 8), "memory_mb": either(4096, 8192), "check_hosts": "skip"},
        cpu_reservation=either(0, 50),
        description=descriptions,
        **devices,
    )
    | record({"name": either(*CLASSES), "state": "absent"}),
    "supervisor_namespace": record(
        {"name": either("ml", "new")},
        description=descriptions,
        vm_classes=some(*CLASSES[:2]),
        storage_policies=st.lists(record({"name": either("gold", "silver")}, limit_mb=either(0, 100)), max_size=2),
        access=some(
            *({"subject": "ml", "domain": "example.com", "type": "group", "role": it} for it in ("view", "edit"))
        ),
        exclusive=st.booleans(),
    )
    | record({"name": "ml", "state": "absent"}),
    "dpp": record({"name": either("one", "two"), "vgpu_profile": either(*VGPUS)}, description=descriptions)
    | record({"name": "one", "state": "absent"}),
    "vm_gpu": record(
        {"name": "vm-esx0", "vgpus": devices["vgpus"], "allow_shutdown": True, "check_hosts": "skip"},
        directpath_devices=devices["directpath_devices"],
    ),
    "vgpu_consolidate": record({"vgpu_profile": VGPUS[0]}, max_moves=either(None, 5)),
}


def lab_fleet(members, running, bound, with_vms):
    vm = {"name": "vm-{host}", "vgpus": [VGPUS[0]], "power_state": "poweredOn" if running else "poweredOff"}
    return fleet(
        *({**member, "name": f"esx{number}", "vms": [vm] * with_vms} for number, member in enumerate(members)),
        cluster={"supervisor": True},
        settings={"vgpu.hotmigrate.enabled": True},
        vm_classes=[{"name": name} for name in CLASSES[:2]],
        storage_policies=["gold", "silver"],
        namespaces=[{"name": "ml", "vm_classes": bound}],
    )


def holds(vcenter, module, options):
    """Gives whether the run changed something."""
    vcenter.clear_log()
    predicted = run_module(module, check=True, **options)
    assert vcenter.writes == []
    real = run_module(module, **options)
    if predicted.get("failed") or predicted.get("unmet"):
        assert (real.get("failed"), real["changed"], vcenter.writes) == (True, False, [])
        assert predicted.get("unmet") or real["msg"] == predicted["msg"]
        return False
    assert not real.get("failed"), real["msg"]
    for key in ("changed", "changes", "diff"):
        assert predicted[key] == real[key]
    assert real["changed"] == bool(vcenter.writes) == (real["diff"]["before"] != real["diff"]["after"])
    again = run_module(module, check=True, **options)
    assert (again.get("msg"), again["changes"], vcenter.open_sessions) == (None, [], 0)
    return real["changed"]


@pytest.mark.parametrize("module", OPTIONS)
def test_check_mode_foretells_the_run_and_nothing_is_left_to_plan(module, clock):
    changed = []

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(fleets, either(*VERSIONS[2 * (module == "dpp") :]), some(*SWITCHES), st.tuples(*[OPTIONS[module]] * 2))
    def on_a_fleet(parts, version, flipped, runs):
        """The second run starts from what the first has left."""
        switches = Switches(**{name: not getattr(Switches(), name) for name in flipped})
        site = lab_fleet(*parts, with_vms=module in ("vm_gpu", "vgpu_consolidate"))
        with VCenter(site, version, switches) as vcenter:
            changed.extend(holds(vcenter, module, {**vcenter.connection, "cluster": CLUSTER, **run}) for run in runs)

    on_a_fleet()
    assert any(changed)
