"""The role through a real ansible-playbook. Where a test needs `ssh`, it is a script that connects to nothing."""

from __future__ import annotations

import sys

import pytest

from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

ORIGINAL = "<config>\n  <key>s3cret-marker</key>\n  <vpxd>\n    <hostnameUrl>vc</hostnameUrl>\n  </vpxd>\n</config>\n"


def edited(value):
    return ORIGINAL.replace("</hostnameUrl>", f"</hostnameUrl>\n    <enableDebugBrowse>{value}</enableDebugBrowse>")


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "vpxd.cfg"
    path.write_text(ORIGINAL)
    return path


def play(config, *flags, hosts="localhost", status=0, roles=({},), **variables):
    folder = config.parent
    defaults = {
        "vcenter_mob_path": str(config),
        "vcenter_mob_restart_command": f"echo restart >> {folder}/restarts",
        "vcenter_mob_status_command": "echo up",
        "ansible_python_interpreter": sys.executable,
    }
    plays = [
        {"hosts": hosts, "gather_facts": False, "roles": [{"role": "gpuops.vsphere.vcenter_mob", **item}]}
        for item in roles
    ]
    return run_playbook(plays, folder, {}, *flags, variables={**defaults, **variables}, status=status)


def test_check_mode_shows_the_setting_and_not_the_file(config):
    output = play(config, "--check", "--diff", "-vvv", vcenter_mob_allow_restart=True)
    assert "changed=1" in output
    assert '+ "enableDebugBrowse": "true"' in output
    assert "s3cret-marker" not in output
    assert sorted(path.name for path in config.parent.iterdir()) == ["play.yml", "vpxd.cfg"]
    assert config.read_text() == ORIGINAL


def test_false_as_text_is_false_also_after_a_play_in_which_another_host_acted(config):
    roles = [{}, {"vcenter_mob_enabled": "false", "when": "inventory_hostname == 'two'"}]
    more = {"ansible_connection": "local", "vcenter_mob_host": "localhost", "vcenter_mob_allow_restart": "false"}
    play(config, "--inventory=one,two", hosts="all", roles=roles, **more)
    assert config.read_text() == edited("false")
    assert not (config.parent / "restarts").exists()


def test_the_backup_is_restored_and_several_hosts_do_not_repeat_the_attempt(config):
    output = play(
        config,
        "--inventory=one,two",
        hosts="all",
        status=2,
        ansible_connection="local",
        vcenter_mob_host="localhost",
        vcenter_mob_allow_restart=True,
        vcenter_mob_status_command=f"! grep -q true {config}",
        vcenter_mob_timeout="1",
    )
    assert "was restored, and vpxd runs again" in output
    assert config.read_text() == ORIGINAL
    assert (config.parent / "restarts").read_text() == "restart\n" * 2


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("echo 'Connection refused' >&2; exit 255", "activate SSH Login"),
        ("echo 'Unknown command: bash'", "chsh -s /bin/bash root"),
    ],
)
def test_says_how_to_enable_what_is_off(config, script, advice):
    stand_in = config.parent / "stand-in"
    stand_in.write_text(f"#!/bin/sh\n{script}\n")
    stand_in.chmod(0o700)
    output = play(config, "--inventory=appliance.invalid,", hosts="all", status=2, ansible_ssh_executable=str(stand_in))
    assert advice in output
    assert config.read_text() == ORIGINAL
