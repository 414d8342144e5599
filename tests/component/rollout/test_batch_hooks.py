"""The user's own tasks before and after each batch of the role esxi_gpu."""

from __future__ import annotations

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, hosts
from ansible_collections.gpuops.vsphere.tests.support.rollout import BARE, DECLARED, RolloutFailed, run_rollout


@pytest.mark.parametrize(("hook", "rebooted"), [("before_batch", ["esx01"]), ("after_batch", ["esx01", "esx02"])])
def test_a_hook_that_fails_stops_the_rollout_with_every_host_in_service(
    start_vcenter, tmp_path, monkeypatch, hook, rebooted
):
    vcenter = start_vcenter(fleet(hosts(3, **BARE)))
    task = {"ansible.builtin.fail": {"msg": "The broker refuses."}, "when": "'esx02' in esxi_gpu_batch.hosts"}
    (tmp_path / "broker.yml").write_text(yaml.safe_dump([task]))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(
        RolloutFailed, match=f"stopped at esx02.*The broker refuses. Rebooted: {', '.join(rebooted)}\\."
    ):
        run_rollout(**DECLARED, **{hook: " broker.yml"})
    assert list(vcenter.reboots) == rebooted
    assert all(host.available for host in vcenter.state.hosts)


def test_a_missing_hook_is_refused_before_any_request(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    with pytest.raises(Exception, match="esxi_gpu_after_batch must be a file of tasks, but there is no file /"):
        run_rollout(**DECLARED, after_batch="missing.yml")
    assert vcenter.requests == []
