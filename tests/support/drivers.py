"""A fleet and declarations for the tests of gpu_driver."""

from __future__ import annotations

OLD = "535.54.06-1OEM.800.1.0.20613240"
NEW = "550.54.10-1OEM.800.1.0.20613240"
NEW_DAEMON = "550.54.10-0.0.0000"
DEPOTS = ["https://depot.example.com/driver.zip", "https://depot.example.com/daemon.zip"]
VIBS = ["https://depot.example.com/driver.vib", "https://depot.example.com/daemon.vib"]
BROKEN_VIB = "https://depot.example.com/broken.vib"
COMPONENTS = {"NVD-AIE-800": NEW, "nvd-gpu-mgmt-daemon": NEW_DAEMON}
DECLARED = {
    "image": {"cluster": "GPU", "depots": DEPOTS, "components": COMPONENTS},
    "vibs": {"cluster": "GPU", "vib_urls": VIBS, "version": "550.54.10"},
}
OTHER_WAY = {
    "faults_in_task": False,
    "task_polls": 4,
    "reboot_stale_polls": 0,
    "reboot_down_polls": 3,
    "reboot_no_config_polls": 2,
    "commit_scans": True,
    "apply_reboots_held_hosts": False,
    "apply_failure_in_result": True,
    "vib_errors_in_result": False,
    "vib_listed_before_reboot": True,
    "rest_nulls": True,
    "rest_always_200": True,
}


def fleet(method, count=3, image=None, driver=OLD, **hosts):
    """`hosts` gives further keys for single hosts, as in esx2={"in_maintenance": True}."""
    cluster = {
        "name": "GPU",
        "host_defaults": {"driver": driver, "graphics": "sharedDirect", "devices": ["L4"], "vms": ["app-{host}"]},
        "hosts": [{"name": f"esx{number}", **hosts.get(f"esx{number}", {})} for number in range(1, count + 1)],
    }
    if method == "image":
        cluster["image"] = image or True
    return {
        "clusters": [cluster],
        "depots": [
            {
                "url": DEPOTS[0],
                "components": [{"name": name, "version": NEW} for name in ("NVD-AIE-800", "NVD-VGPU-800")],
            },
            {"url": DEPOTS[1], "components": [{"name": "nvd-gpu-mgmt-daemon", "version": NEW_DAEMON}]},
        ],
        "vibs": [
            {"url": VIBS[0], "name": "NVD-AIE_ESXi_8.0.0_Driver", "version": NEW},
            {"url": VIBS[1], "name": "nvdgpumgmtdaemon", "version": "550.54.10-1OEM.700.1.0.15843807"},
            {"url": BROKEN_VIB, "name": "NVD-AIE_ESXi_8.0.0_Driver", "version": NEW, "error": "No space left"},
        ],
    }


def drivers(vcenter):
    return {host.name: host.driver for host in vcenter.state.hosts}


def in_maintenance(vcenter):
    return [host.name for host in vcenter.state.hosts if host.in_maintenance]


def journaled(vcenter):
    return [host.name for host in vcenter.state.hosts if vcenter.state.custom_value(host, "gpuops.journal")]
