#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_driver
short_description: Install NVIDIA's host driver on ESXi hosts, through a vLCM image or as VIBs
description:
  - On a cluster that is managed by a vSphere Lifecycle Manager (vLCM) image, set O(components) and O(depots). On other
    hosts, set O(vib_urls) and O(version). The task fails if you use the wrong pair, or if a standalone host has an
    image of its own.
  - Without O(allow_reboot), no host is disturbed. The module imports the depots and saves the image, and RV(hosts)
    shows which hosts still need the driver. With VIBs, it then changes nothing.
  - With O(allow_reboot), each host in scope that needs the driver gets it, with one reboot. No other host of the
    cluster is touched. A host is finished when it is back, lists the packages and has loaded the driver.
  - Hosts that M(gpuops.vsphere.host_maintenance) put into maintenance mode in the same playbook run are updated
    together, and stay in maintenance mode. Hosts that are in service go through maintenance mode one at a time. A host
    that is in maintenance mode for any other reason is skipped.
  - Before it changes anything, the module checks that each host that it would take down can be evacuated. It never
    shuts down a VM.
  - If a host fails, it stays in maintenance mode and no further host is taken down. After a failure or a killed job,
    run the task again. The module waits for work that is still in progress and finishes the rest, without a second
    reboot.
  - If anyone has an unsaved draft of the image that contains other changes, the task fails and does not touch the
    draft.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.vcenter.hosts
  - gpuops.vsphere.vcenter.on_unreachable
  - gpuops.vsphere.vcenter.journal
  - gpuops.vsphere.drain.clusters
  - gpuops.vsphere.attributes
attributes:
  check_mode:
    support: full
    details:
      - Check mode runs a vLCM compliance scan if a host needs the driver.
      - Only a real run can find out what a new depot contains, and whether vLCM accepts the new image.
options:
  components:
    description:
      - The components to put into the image, as a mapping of name to full version. NVIDIA ships two components, the
        host driver and the GPU management daemon. The other components of the image are not changed.
      - The image belongs to the whole cluster, so it changes even if O(esxi_hostname) limits the hosts to remediate.
    type: raw
  depots:
    description:
      - One URL or a list of URLs from which vCenter can download NVIDIA's zip files. They are imported only if
        vCenter's depots lack one of the O(components).
    type: raw
  vib_urls:
    description:
      - One URL or a list of URLs of the C(.vib) files of the host driver and the management daemon, which each host
        downloads itself. An absolute path on the host works too; a zip file does not.
      - Hosts without an NVIDIA GPU are skipped.
    type: raw
  version:
    description:
      - The version of the driver in O(vib_urls), in quotes. Give either the release, such as V(550.54.10), or the full
        version of the VIB.
    type: raw
  daemon_version:
    description:
      - The release of the management daemon in O(vib_urls), which can be older than the release of the driver.
      - If this is not set, the release is read from NVIDIA's file name. If the file was renamed, any daemon from the
        driver's branch is accepted, such as 580.65.05 for the driver 580.178.05.
    type: raw
    version_added: 0.2.0
  allow_downgrade:
    description:
      - Whether to allow a driver that is older than the driver of a host in scope or of the cluster's image, or the
        same driver with an older daemon. Unless this is set, a downgrade fails before anything is changed.
    type: bool
    default: false
    version_added: 0.2.0
  allow_reboot:
    description: Whether to put hosts into maintenance mode, install the driver and reboot them.
    type: bool
    default: false
  check_privileges:
    description:
      - Whether to check the privileges for the installation even without O(allow_reboot). Use this in a play that puts
        the hosts into maintenance mode itself, to find a missing privilege before the first host goes down.
    type: bool
    default: false
  allow_other_changes:
    description:
      - Whether a remediation may change more than O(components) on a host, such as its ESXi version or a VIB that was
        installed by hand. This can happen because vLCM always applies the whole image.
      - Unless this is set, the task fails before it changes anything if a host that needs the driver would get such a
        change. The check runs with or without O(allow_reboot).
    type: bool
    default: false
  accept_eula:
    description: Whether to accept VMware's licence agreement. vLCM does not remediate a host until it is accepted.
    type: bool
    default: true
  max_unavailable:
    description:
      - A host is taken down only if at most this many hosts of its cluster will then be unavailable. Hosts that are
        already in maintenance mode, entering it or unreachable count too.
      - The module itself never takes down more than one host at a time.
    type: int
    default: 1
  vsan_mode:
    description:
      - What vSAN does with the data of a host that this module puts into maintenance mode. If this is not set, vSAN
        keeps the objects accessible.
    type: str
    choices: [ensure_object_accessibility, evacuate_all_data, no_action]
  timeout:
    description: Seconds to wait for each stage of each host, and for each import, commit and scan.
    type: int
    default: 3600
notes:
  - The module refuses a driver from another branch if that branch does not support the guest driver of a vGPU node in
    O(kubernetes_clusters). The message lists the intermediate upgrade steps. A warning names the other vGPU VMs in the
    hosts' clusters, whose guest drivers are not known.
  - Needs O(cluster) or O(esxi_hostname), and the privilege C(Host.Config.Image) to list packages.
  - A standalone host needs C(VcIntegrity.lifecycleSettings.Read), to check whether the host has an image.
  - Reading an image needs C(VcIntegrity.lifecycleSoftwareSpecification.Read). Changing it also needs
    C(VcIntegrity.lifecycleSoftwareSpecification.Write) and C(VcIntegrity.lifecycleSettings.Read). Importing a depot
    needs C(VcIntegrity.lifecycleSettings.Write).
  - O(allow_reboot) needs C(Host.Config.Maintenance) and C(Global.SetCustomField), and C(Global.ManageCustomFields) on
    the vCenter. With an image, it also needs C(VcIntegrity.lifecycleSoftwareRemediation.Read),
    C(VcIntegrity.lifecycleSoftwareRemediation.Write) and C(VcIntegrity.lifecycleHealth.Read). With VIBs, it also needs
    C(Host.Config.Patch).
  - If a host lists the service C(nvdGpuMgmtDaemon), the module stops the service before the update, as NVIDIA asks.
    This needs C(Host.Config.NetService).
  - Hosts that are updated together are sent to vLCM in one request. vLCM remediates them one after another, unless
    parallel remediation is enabled in the cluster's remediation settings.
seealso:
  - module: gpuops.vsphere.gpu_info
  - module: gpuops.vsphere.host_maintenance
"""

EXAMPLES = r"""
- name: Put the driver into the cluster's image, and see which hosts need it
  gpuops.vsphere.gpu_driver:
    cluster: GPU Cluster
    depots:
      - https://depot.example.com/nvidia/host-driver.zip
      - https://depot.example.com/nvidia/management-daemon.zip
    components:
      NVD-AIE-800: 550.54.10-1OEM.800.1.0.20613240
      nvd-gpu-mgmt-daemon: 550.54.10-0.0.0000
  register: driver

- name: Install the driver as VIBs on two hosts without an image, one after the other
  gpuops.vsphere.gpu_driver:
    esxi_hostname: [esx01.example.com, esx02.example.com]
    vib_urls:
      - https://depot.example.com/nvidia/host-driver.vib
      - https://depot.example.com/nvidia/management-daemon.vib
    version: "550.54.10"
    allow_reboot: true
"""

RETURN = r"""
hosts:
  description:
    - The hosts. If a host does not run the requested driver yet, C(reboot_required) is true and C(change) gives the old
      and new versions. C(target_version) is the release of the requested driver.
    - C(version) and C(packages) are NVIDIA's entries in the host's package list. In check mode, they show the current
      state. C(loaded) is null if the host has no GPU outside passthrough.
  returned: success
  type: list
  elements: dict
  sample:
    - name: esx01.example.com
      moid: host-10
      reboot_required: false
      change: null
      target_version: 550.54.10
      version: 550.54.10-1OEM.800.1.0.20613240
      packages:
        NVD-AIE_ESXi_8.0.0_Driver: 550.54.10-1OEM.800.1.0.20613240
        nvdgpumgmtdaemon: 550.54.10-1OEM.700.1.0.15843807
      loaded: true
reboot_required:
  description: Whether any of RV(hosts) still needs the driver and its reboot.
  returned: success
  type: bool
guests:
  description:
    - The vGPU VMs, running or not, in each cluster in which a host changes to another driver branch.
    - Each has C(name) and C(host). C(driver) and C(kubernetes_cluster) are null unless the VM is a node of
      O(kubernetes_clusters).
  returned: success, and when the guests are the reason for a failure
  type: list
  elements: dict
  version_added: 0.3.0
hosts_left_behind:
  description:
    - If there are RV(guests), the hosts of their clusters that stay on another driver branch.
    - Each has C(name), C(driver) and C(guests), which lists the names of the vGPU VMs that may later run on the host.
  returned: success
  type: list
  elements: dict
  version_added: 0.3.0
planned_drivers:
  description:
    - Maps the name of each host that did not run the requested driver yet, and the name of each VM in RV(guests), to
      the requested release.
  returned: success
  type: dict
  sample: {esx01.example.com: 580.65.05, training-gpu-7d9f4: 580.65.05}
  version_added: 0.3.0
needs:
  description: The options that you have to set to allow the change, such as C(allow_downgrade).
  returned: when the task fails because they are not set
  type: list
  elements: str
  version_added: 0.3.0
hosts_skipped:
  description: The hosts in scope that were skipped, each with C(name), C(moid) and C(reason).
  returned: success
  type: list
  elements: dict
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from collections.abc import Collection, Sequence
from typing import Any

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.text import whole_number
from ..module_utils._kube_login.io.declared import clusters_spec, declared_clusters
from ..module_utils._operators import guests
from ..module_utils._operators.io.guests import read_branch_change
from ..module_utils._rollout import driver, driver_change, driver_rollout
from ..module_utils._rollout.driver import Installed
from ..module_utils._rollout.driver_image import require_method
from ..module_utils._rollout.driver_rollout import Windows
from ..module_utils._rollout.io.driver import read_installed, read_settled
from ..module_utils._rollout.io.driver_image import ImagePlan, plan_images
from ..module_utils._rollout.io.driver_rollout import (
    Job,
    Remediation,
    lease_keeper,
    require_install_privileges,
    require_ready,
)
from ..module_utils._rollout.io.maintenance import read_status
from ..module_utils._rollout.io.vlcm import clusters_with_image, read_image, standalone_with_image
from ..module_utils._rollout.resync import VSAN_MODES
from ..module_utils._vcenter.host import hosts_result, skipped, split_reachable
from ..module_utils._vcenter.inventory import parse_write_scope
from ..module_utils._vcenter.io.host import survey_hosts
from ..module_utils._vcenter.io.options import host_write_spec, journal_spec
from ..module_utils._vcenter.io.rest_tasks import Waiter
from ..module_utils._vcenter.io.session import current_run, open_vcenter


def make_plan(task: Task) -> Plan:
    params = task.params
    scope = parse_write_scope(params)
    request = driver.parse_request(params)
    timeout = whole_number(params["timeout"], "timeout", 1)
    limit = whole_number(params["max_unavailable"], "max_unavailable", 1)
    vcenter = open_vcenter(task)
    refs = vcenter.inventory.hosts(scope)
    clusters = list(dict.fromkeys(ref.cluster for ref in refs if ref.cluster))
    with_image = clusters_with_image(vcenter.soap, clusters) | standalone_with_image(vcenter.rest, refs)
    require_method(refs, with_image, request)
    this_run = current_run(task, vcenter, "rollout")
    holds_hosts = params["allow_reboot"] and not task.check_mode
    waiter = Waiter(timeout, lease_keeper(vcenter, refs if holds_hosts else (), this_run))

    images = {cluster: read_image(vcenter.rest, cluster) for cluster in clusters} if request.components else {}
    reachable, left_out = split_reachable(
        read_settled(vcenter, refs, request, this_run, waiter), params["on_unreachable"]
    )
    if params["on_unreachable"] == "skip":
        surveyed = survey_hosts(vcenter.soap, [host.ref for host in reachable])
        reachable = [status for status, host in zip(reachable, surveyed) if host.reachable]
        left_out += [skipped(host, host.state) for host in surveyed if not host.reachable]
    hosts, without_gpu = driver.split_concerned(read_installed(vcenter, reachable, request), request)
    if not params["allow_downgrade"]:
        of_images = {f"the image of cluster '{cluster.name}'": image.components for cluster, image in images.items()}
        driver_change.refuse_downgrades({**{item.ref.name: item.packages for item in hosts}, **of_images}, request)
    windows = driver_rollout.plan_windows(hosts, request, this_run) if params["allow_reboot"] else Windows()
    left_out += [skipped(item.status, "no NVIDIA GPU") for item in without_gpu]
    left_out += [skipped(item.status, item.status.why_not_ours) for item in windows.held]
    pending = [item for item in hosts if driver.is_pending(item, request) and item not in windows.held]

    branch_change = read_branch_change(vcenter, pending, request, this_run, declared_clusters(task))
    guests.refuse_stranding(branch_change)

    image_plan = ImagePlan()
    if images:
        image_plan = plan_images(vcenter.rest, images, pending, request, params["allow_other_changes"], waiter)
    vetted = {} if params["allow_other_changes"] else image_plan.images
    job = Job(vcenter, request, this_run, waiter, limit, params["vsan_mode"], params["accept_eula"], vetted)
    if params["check_privileges"]:
        require_install_privileges(job, pending)
    notes = require_ready(job, windows)
    before, after = driver_rollout.host_diff(windows, request)

    def row(item: Installed, done: Collection[str]) -> dict[str, Any]:
        waits = driver.is_pending(item, request) and item.ref.moid not in done
        change = driver_change.describe_install(item, request) if waits else None
        return driver.host_row(item, waits, change, request.releases.driver)

    def result(current: Sequence[Installed], done: Collection[str]) -> dict[str, Any]:
        return {**hosts_result([row(item, done) for item in current], left_out), **branch_change.result()}

    def confirm() -> dict[str, Any]:
        again = read_status(vcenter, [item.ref for item in hosts if item.ref.moid in windows.moids])
        newer = {item.ref: item for item in read_installed(vcenter, again, request)}
        return result([newer.get(item.ref, item) for item in hosts], ())

    return Plan(
        result=result(hosts, windows.moids),
        steps=[*image_plan.steps, *(step for window in windows.in_order for step in Remediation(job, window).steps())],
        before={**image_plan.before, **before},
        after={**image_plan.after, **after},
        warnings=[
            *driver_rollout.warnings(hosts, windows, request),
            *driver_change.daemons_left_behind(pending, request),
            *guests.cautions(branch_change),
            *notes,
        ],
        confirm=confirm,
    )


def main() -> None:
    spec = host_write_spec(
        **journal_spec(),
        **clusters_spec(),
        components={"type": "raw"},
        depots={"type": "raw"},
        vib_urls={"type": "raw"},
        version={"type": "raw"},
        daemon_version={"type": "raw"},
        allow_downgrade={"type": "bool", "default": False},
        allow_reboot={"type": "bool", "default": False},
        check_privileges={"type": "bool", "default": False},
        allow_other_changes={"type": "bool", "default": False},
        accept_eula={"type": "bool", "default": True},
        max_unavailable={"type": "int", "default": 1},
        vsan_mode={"type": "str", "choices": list(VSAN_MODES)},
        timeout={"type": "int", "default": 3600},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
