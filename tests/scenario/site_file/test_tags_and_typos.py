"""Tags, misspelt keys and near misses through a real ansible-playbook."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host, written_hosts
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

CLASS = {"name": "small", "cpu_count": 2, "memory_mb": 4096}
SITE = {
    "gpuops_vsphere_cluster": CLUSTER,
    "esxi_gpu_passthrough": [{"device": NIC, "virtual_functions": 2}],
    "gpu_vm_class_classes": [{**CLASS, "directpath_devices": ["15b3:101e"]}],
    "tkg_gpu_cluster_clusters": [{"name": "a", "namespace": "ml", "operator": {"license_token": "{{ not_given }}"}}],
}
TYPO = (
    "[WARNING]: The variable 'esxi_gpu_alow_reboot' has no effect in gpuops.vsphere. "
    "Did you mean 'esxi_gpu_allow_reboot'?"
)


def test_tags_select_the_stages_of_site(tmp_path):
    with VCenter(fleet(host(), cluster={"supervisor": True})) as vcenter:
        variables = {**SITE, "esxi_gpu_alow_reboot": True}
        output = run_playbook("site", tmp_path, vcenter.env, "--skip-tags", "clusters,report", variables=variables)
        assert (written_hosts(vcenter)[0], list(vcenter.state.vm_classes)) == ("esx01", ["small"])
        assert (output.count(TYPO), output.count("[WARNING]"), "gpu_report" in output) == (1, 1, False)

        vcenter.clear_log()
        env = {**vcenter.env, "VMWARE_VALIDATE_CERTS": "false", "VMWARE_CA_PATH": ""}
        output = run_playbook("site", tmp_path, env, "--tags", "classes", variables=SITE)
        # The preflight found nothing to do, so it is all that ran, and its warning is not lost.
        assert (output.count("Give each VM class"), "esxi_gpu :" in output, vcenter.writes) == (1, False, [])
        assert "VMWARE_VALIDATE_CERTS is false" in output


def test_a_misspelt_key_stops_site_before_any_request_and_shows_no_secret(tmp_path):
    clusters = [{"name": "a", "operator": {"registry_pasword": "MARKER-51"}}]
    with VCenter(fleet(host())) as vcenter:
        variables = {**SITE, "tkg_gpu_cluster_clusters": clusters}
        output = run_playbook("site", tmp_path, vcenter.env, "-vvv", variables=variables, succeeds=False)
        assert "[0].operator has no key 'registry_pasword'. Did you mean 'registry_password'" in output
        assert (vcenter.logins, "MARKER-51" in output) == (0, False)


def test_roles_in_a_play_with_serial_and_tags(tmp_path):
    members = {name: {"ansible_ssh_executable": "false"} for name in ("esx01", "esx02")}
    variables = {"esxi_gpu_passthrough": [NIC], "gpu_vm_class_classes": [CLASS], "esxi_gpu_alow_reboot": True}
    roles = [{"role": "gpuops.vsphere.esxi_gpu", "tags": ["mine"]}, "gpuops.vsphere.gpu_vm_class"]
    plays = [{"hosts": "all", "gather_facts": False, "serial": 1, "roles": roles}]
    with VCenter(fleet(host(devices=["L4"]), host("esx02"), cluster={"supervisor": True})) as vcenter:
        inventory = {"all": {"hosts": members, "vars": variables}}
        output = run_playbook(plays, tmp_path, vcenter.env, "--tags", "mine", inventory=inventory)
        # The first batch has no such device.
        assert (written_hosts(vcenter), list(vcenter.state.vm_classes), output.count(TYPO)) == (["esx02"], [], 1)

        run_playbook([{**plays[0], "serial": 2}], tmp_path, vcenter.env, "--tags", "classes", inventory=inventory)
        assert list(vcenter.state.vm_classes) == ["small"]
