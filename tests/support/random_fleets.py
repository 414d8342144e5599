"""Fleets for the lab that follow from a seed: mixed cards and modes, busy hosts, odd names, classes and namespaces."""

from __future__ import annotations

import random

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import FleetError, Switches
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.catalog import CARDS
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.fleet import build

VERSIONS = ("7.0.3", "8.0.3", "9.0")
ODD_NAMES = (
    "{{ 7 * 7 }}",
    "{% raw %} 100%2f",
    'it\'s "quoted": #1',
    "a/b\\c <i>&amp;",
    "研究 Ünïcode Ελλάδα 🚀",
    "مختبر",
    "007",
)
MODELS = ("L4", "L40S", "T4", "A2", "A16", "A30", "A100-40", "H100", "Z9")
NIC = "15b3:101d"
DRIVERS = ("570.133.10-1OEM.800.1.0.20613240", "580.65.05-1OEM.800.1.0.20613240")


def random_fleet(seed, version, troubled=True):
    """With `troubled`, some hosts are out of reach, in maintenance, off their image or waiting for a reboot."""
    maker = _Maker(random.Random(f"{seed} {version}"), version, troubled)
    datacenters = [maker.datacenter() for _number in range(maker.dice.choice((1, 1, 2)))]
    vgpus = maker.some(sorted(maker.vgpus), 4)
    profiles = [{"name": maker.name("profile"), "vgpu": vgpu, "description": maker.name("for")} for vgpu in vgpus]
    profiles += [{"name": maker.name("profile"), "device": NIC, "label": "rdma"}] * maker.chance(0.5)
    classes = [maker.vm_class(number, vgpu) for number, vgpu in enumerate(maker.some(sorted(maker.bindable), 3))]
    classes.append({"name": "best-effort-small", "cpu_count": 2, "memory_mb": 4096})
    namespaces = [
        maker.namespace(f"team-{number}", home, [item["name"] for item in classes])
        for number, home in enumerate(maker.supervisors * 2)
    ]
    return {
        "datacenters": datacenters,
        "settings": {"vgpu.hotmigrate.enabled": maker.chance(0.8)},
        "profiles": profiles if version.startswith("9") else [],
        "vm_classes": classes if maker.supervisors else [],
        "namespaces": namespaces,
        "storage_policies": ["vsan-r1", {"name": "Gold tier", "raid": 5}],
        "libraries": ["Images"],
    }


class _Maker:
    def __init__(self, dice, version, troubled):
        self.dice, self.version, self.troubled = dice, version, troubled
        self.serial, self.vgpus, self.bindable, self.supervisors = 0, set(), set(), []

    def chance(self, share):
        return self.dice.random() < share

    def trouble(self, share):
        return self.chance(share) and self.troubled

    def some(self, items, most):
        return self.dice.sample(items, min(len(items), self.dice.randint(1, most)))

    def name(self, kind):
        self.serial += 1
        return f"{self.dice.choice(ODD_NAMES)} {self.serial}" if self.chance(0.3) else f"{kind} {self.serial}"

    def datacenter(self):
        return {
            "name": self.name("Site"),
            "folder": self.dice.choice(("", "Europe/North")),
            "clusters": [self.cluster() for _number in range(self.dice.randint(1, 2))],
            "hosts": [self.host(self.make())] if self.chance(0.25) else [],
        }

    def make(self):
        """What the hosts of a cluster mostly share."""
        return {
            "models": self.some(MODELS, 2),
            "graphics": self.dice.choice(("sharedDirect",) * 4 + ("shared",)),
            "driver": self.dice.choice(DRIVERS),
            "nic": self.dice.choice((None, "host", "passthrough", "sriov")),
        }

    def cluster(self):
        make, name, has_image = self.make(), self.name("Cluster"), self.chance(0.6)
        has_supervisor = not self.supervisors and self.chance(0.7)
        offered_before, self.vgpus = self.vgpus, set()
        hosts = [self.host(make, has_image) for _number in range(self.dice.randint(1, 4))]
        if has_supervisor:
            self.supervisors.append(name)
            self.bindable = set(self.vgpus)
        self.vgpus |= offered_before
        opt_in = {"VgpuMMAutomationTimeoutSecs": -1} if self.version == "7.0.3" else {"PassthroughDrsAutomation": 1}
        stun = {"VmDevicesStunTimeTolerated": 10} if self.version != "7.0.3" and self.chance(0.3) else {}
        return {
            "name": name,
            "folder": self.dice.choice(("", "", "GPU")),
            "drs": self.dice.choice(("fullyAutomated",) * 5 + ("manual", False)),
            "drs_options": {**opt_in, **stun} if self.chance(0.8) else {},
            "ha": self.dice.choice((False, True, {"admission_control": False}, {"failover_hosts": [hosts[0]["name"]]})),
            "image": has_image,
            "vsan": self.dice.choice((False, True, {"esa": self.version != "7.0.3"})),
            "supervisor": has_supervisor,
            "hosts": hosts,
        }

    def host(self, make, has_image=False):
        self.serial += 1
        graphics = make["graphics"] if self.chance(0.85) else self.dice.choice(("shared", "sharedDirect"))
        drifts = self.trouble(0.15) if has_image else self.chance(0.15)
        host = {
            "name": f"esx{self.serial:02}.example.com",
            "graphics": graphics,
            "assignment_policy": "performance" if self.chance(0.8) else "consolidation",
            "driver": self.dice.choice((*DRIVERS, None)) if drifts else make["driver"],
            "live": self.chance(0.5),
            "vmotion_gbps": self.dice.choice((10, 25, 25, 100, None)),
            "devices": [self.gpu(model) for model in make["models"] for _number in range(self.dice.randint(1, 2))],
            "in_maintenance": self.trouble(0.08),
            "reboot_required": self.trouble(0.05),
            "connection_state": self.dice.choice(("notResponding", "disconnected"))
            if self.trouble(0.08)
            else "connected",
            "vms": [],
        }
        settings = {"passthrough": {"passthrough": True, "label": "rdma"}, "sriov": {"virtual_functions": 2}}
        if make["nic"]:
            host["devices"].append({"model": "ConnectX-6 Dx", **settings.get(make["nic"], {})})
        offered = self.offered(host)
        self.vgpus.update(offered if host["connection_state"] == "connected" else ())
        for _number in range(self.dice.randint(0, 6)):
            self.add_vm(host, offered)
        return host

    def gpu(self, model):
        if self.chance(0.15):
            return {"model": model, "passthrough": "pending" if self.trouble(0.3) else True}
        if CARDS[model].mig_slices and self.chance(0.3):
            return {"model": model, "mig": True}
        mixed = self.version != "7.0.3" and CARDS[model].mixes_sizes and self.chance(0.25)
        return {"model": model, "vgpu_mode": "mixedSize" if mixed else "sameSize"}

    def offered(self, host):
        """Two types of each GPU, so that VMs meet others of their type."""
        serving = host["devices"] if host["driver"] and host["graphics"] == "sharedDirect" else []
        return [
            name
            for device in serving
            if not device.get("passthrough")
            for name in [
                kind.name
                for kind in CARDS[device["model"]].vgpu_types
                if kind.series == "c" and bool(kind.slices) == device.get("mig", False)
            ][:2]
        ]

    def add_vm(self, host, offered):
        vm = {
            "name": self.name("vm"),
            "folder": self.dice.choice(("", "Desktops", "Teams/ML")),
            "memory_mb": self.dice.choice((4096, 65536)),
            "tools_running": self.chance(0.9),
            "drs": self.dice.choice((None,) * 8 + ("disabled", "manual")),
        }
        whole = [CARDS[device["model"]] for device in host["devices"] if device.get("passthrough") is True]
        if offered and self.chance(0.7):
            vm["vgpus"] = [self.dice.choice(offered)] * self.dice.choice((1, 1, 1, 2))
        if whole and self.chance(0.3):
            card = self.dice.choice(whole)
            vm["directpath_devices"] = [f"{card.vendor_id:04x}:{card.device_id:04x}"]
        if self.chance(0.2):
            vm["power_state"] = "poweredOff"
        host["vms"].append(vm)
        try:
            build({"hosts": [host]}, self.version, Switches())
        except FleetError:
            vm["power_state"] = "poweredOff"

    def vm_class(self, number, vgpu):
        form = "config_spec" if self.version != "7.0.3" and self.chance(0.5) else "devices"
        size = {"cpu_count": self.dice.choice((4, 8)), "memory_mb": self.dice.choice((8192, 16384))}
        return {"name": f"gpu-{number}", "vgpus": [vgpu], "form": form, "description": self.name("for"), **size}

    def namespace(self, name, cluster, classes):
        grant = {"subject_type": "GROUP", "subject": self.name("group"), "domain": "example.com", "role": "EDIT"}
        return {
            "name": name,
            "cluster": cluster,
            "description": self.name("for") if self.chance(0.5) else "",
            "vm_classes": self.some(classes, 3),
            "storage_policies": self.some(["vsan-r1", "Gold tier"], 2),
            "libraries": ["Images"] * self.chance(0.5),
            "access_list": [grant] * self.chance(0.7),
        }
