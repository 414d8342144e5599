"""The playbook site on cards of four generations, and on one that no table knows."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT, published, run_playbook

# How many of the profile one GPU holds, as NVIDIA's user guide has it. The Z9 is invented, with 64 GB.
CARDS = {
    "A16": ("nvidia_a16-4c", 4),
    "A40": ("nvidia_a40-8c", 6),
    "H200": ("nvidia_h200-70c", 2),
    "RTX PRO 6000": ("nvidia_rtx_pro_6000_blackwell_dc-32c", 3),
    "Z9": ("nvidia_z9-8c", 8),
}
POOLS = {model.lower().replace(" ", "-"): profile for model, (profile, _count) in CARDS.items()}
HOSTS = [
    {"name": f"{pool}.example.com", "devices": [{"model": model, "count": 2}]} for pool, model in zip(POOLS, CARDS)
]
FLEET = {
    "clusters": [{"name": "Mixed", "supervisor": True, "hosts": HOSTS}],
    "vm_classes": ["small"],
    "storage_policies": ["gold"],
}
CLUSTER = {
    "name": "mixed",
    "namespace": "ml",
    "version": "1.34",
    "storage_class": "gold",
    "control_plane": {"replicas": 1, "vm_class": "small"},
    "node_pools": [
        {"name": "system", "vm_class": "small", "replicas": 1},
        *({"name": pool, "vm_class": pool, "gpu": True, "replicas": 1} for pool in POOLS),
    ],
    "operator": {
        "mode": "vgpu",
        "chart_repository": "{{ chart_mirror }}",
        "driver": {"repository": "registry.example.com/nvidia", "image": "vgpu-guest-driver", "version": "580.65.06"},
        "license_token": "{{ vault_license_token }}",
    },
}
SITE = {
    "gpuops_vsphere_cluster": "Mixed",
    "esxi_gpu_graphics": {"graphics_type": "shared_direct"},
    "esxi_gpu_allow_reboot": True,
    "gpu_vm_class_classes": [
        {"name": pool, "cpu_count": 4, "memory_mb": 16384, "vgpus": [profile]} for pool, profile in POOLS.items()
    ],
    "gpu_namespace_namespaces": [{"name": "ml", "vm_classes": ["small", *POOLS], "storage_policies": ["gold"]}],
    "tkg_gpu_cluster_clusters": [CLUSTER],
}


@pytest.mark.parametrize("vsphere", ["8.0.3", "9.0"])
def test_every_card_gets_a_validated_node_and_its_capacity(make_lab, tmp_path, vsphere):
    lab = make_lab(fleet=FLEET, vsphere=vsphere)
    env = {**lab.env, "ANSIBLE_SHOW_CUSTOM_STATS": "true"}
    done = published(run_playbook("site", tmp_path, env, "-e", f"@{ROOT / 'tests/lab/demo-vars.yml'}", variables=SITE))

    assert sorted(profile for vm in lab.vcenter.state.vms for profile in vm.vgpus) == sorted(POOLS.values())
    assert [node["status"] for node in done["nodes"]] == ["passed"] * len(CARDS)
    figures = {row["vgpu_profile"]: (row["consumed"], row["remaining"], row["max"]) for row in done["capacity"]}
    assert {profile: figures[profile] for profile in POOLS.values()} == {
        profile: (1, 2 * count - 1, 2 * count) for profile, count in CARDS.values()
    }
