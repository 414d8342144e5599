#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vcenter_mob_config
short_description: Switch the Managed Object Browser on or off in a vCenter appliance's vpxd.cfg
description:
  - Runs on the appliance, over SSH. The role C(vcenter_mob) first checks that this is possible.
  - Sets C(<enableDebugBrowse>) under C(<vpxd>), and adds it beside C(<hostnameUrl>) where it is absent. The rest of the
    file, its owner and its mode are unchanged. The result is checked to be well-formed before it is written, and a
    backup is kept beside the file.
  - vpxd reads the file when it starts. With O(allow_restart) it is restarted after a change, and if it does not come
    back, the backup is restored and it is restarted again.
  - Without O(allow_restart), a marker file next to it records that a restart is pending. RV(restart_required) stays
    true until vpxd has restarted, and a later run with O(allow_restart) does that.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.attributes
options:
  enabled:
    description:
      - Whether the browser is on. V(false) is written out too, because older vCenters turn the browser on if the
        setting is absent.
    type: bool
    required: true
  allow_restart:
    description:
      - Whether the module may restart vpxd. A restart makes vCenter's API and the vSphere Client unavailable for a few
        minutes. VMs keep running.
    type: bool
    default: false
  path:
    description: The configuration file.
    type: path
    default: /etc/vmware-vpx/vpxd.cfg
  restart_command:
    description: The shell command that restarts vpxd.
    type: str
    default: /usr/lib/vmware-vmon/vmon-cli --restart vpxd
  status_command:
    description: A shell command that changes nothing, and succeeds only while vpxd is up. It runs in check mode too.
    type: str
    default: "/usr/lib/vmware-vmon/vmon-cli --status vpxd | grep 'RunState: STARTED'"
  timeout:
    description: Seconds to wait for O(restart_command), and then for O(status_command) to succeed.
    type: int
    default: 600
requirements:
  - Python 3.9 or later on the appliance
notes:
  - Needs root on the appliance, and no vCenter privilege.
  - The diff shows this one setting, never the file.
"""

EXAMPLES = r"""
- name: Switch the Managed Object Browser on
  gpuops.vsphere.vcenter_mob_config:
    enabled: true
    allow_restart: true
  delegate_to: vcenter.example.com
  remote_user: root
"""

RETURN = r"""
enabled:
  description: What the file now says.
  returned: success
  type: bool
restart_required:
  description: Whether vpxd must be restarted for the setting to take effect.
  returned: success
  type: bool
backup:
  description: The backup for this change or for the pending restart. Null if there is none, or none yet.
  returned: success, and when vpxd did not come back
  type: str
  sample: /etc/vmware-vpx/vpxd.cfg.20260302T211407.120394Z.backup
restored:
  description: Whether the backup was put back.
  returned: when vpxd did not come back
  type: bool
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

import os
from functools import partial
from pathlib import Path

from ..module_utils._core.errors import PreconditionFailed
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step
from ..module_utils._core.text import quoted_text, whole_number
from ..module_utils._mob.io import vpxd
from ..module_utils._mob.io.vpxd_service import Service, why_down
from ..module_utils._mob.vpxd_config import SETTING, read_setting, with_setting


def make_plan(task: Task) -> Plan:
    params = task.params
    path = Path(os.path.realpath(quoted_text(params["path"], "path")))
    service = Service(
        quoted_text(params["restart_command"], "restart_command"),
        quoted_text(params["status_command"], "status_command"),
        whole_number(params["timeout"], "timeout", 1),
    )
    wanted = str(params["enabled"]).lower()
    old = vpxd.read_config(path)
    new = with_setting(old, wanted, str(path))
    unread = vpxd.read_unread(path)
    pending = new != old or unread is not None
    restarts = pending and params["allow_restart"]
    result = {"enabled": params["enabled"], "restart_required": pending and not restarts, "backup": None}
    written = {"backup": unread.backup} if unread else {}

    steps = []
    if new != old:
        line = f"{path}: set {SETTING} to {wanted}"
        steps.append(Step([line], lambda: written.update(backup=vpxd.write_config(path, old, new))))
    if restarts:
        steps.append(Step(["vpxd: restart"], partial(vpxd.restart_or_restore, path, service)))
    if steps:
        vpxd.require_writable(path)
    # After a run that died in the restart, vpxd may well be down.
    if restarts and not unread and (problem := why_down(service)):
        raise PreconditionFailed(
            f"vpxd is not up, so nothing was changed: {problem}. Start it, or check status_command."
        )
    return Plan(
        result={**result, **written},
        steps=steps,
        before={SETTING: read_setting(old, str(path)), "restart_required": unread is not None},
        after={SETTING: wanted, "restart_required": result["restart_required"]},
        warnings=[f"vpxd reads {SETTING} only when it restarts. Set allow_restart, or restart vpxd yourself."]
        if result["restart_required"]
        else [],
        confirm=lambda: written,
    )


def main() -> None:
    spec = {
        "enabled": {"type": "bool", "required": True},
        "allow_restart": {"type": "bool", "default": False},
        "path": {"type": "path", "default": "/etc/vmware-vpx/vpxd.cfg"},
        "restart_command": {"type": "str", "default": "/usr/lib/vmware-vmon/vmon-cli --restart vpxd"},
        "status_command": {
            "type": "str",
            "default": "/usr/lib/vmware-vmon/vmon-cli --status vpxd | grep 'RunState: STARTED'",
        },
        "timeout": {"type": "int", "default": 600},
    }
    run(spec, make_plan)


if __name__ == "__main__":
    main()
