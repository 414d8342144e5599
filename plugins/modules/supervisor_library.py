#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: supervisor_library
short_description: Give a Supervisor the content library that holds its Kubernetes releases
description:
  - Creates a content library that subscribes to a feed (a published library) of Kubernetes releases, waits for the
    first sync, and makes it a Supervisor's source of releases. If you give only O(name), it uses an existing library,
    which may be a local one.
  - Up to vSphere 8 a Supervisor has one source, which is replaced only if it is empty or O(force) is set. From
    vSphere 9 the library is added to the Supervisor's libraries. No library is ever deleted.
  - vCenter tests a new subscription URL before anything is changed, in check mode too.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
attributes:
  idempotent:
    support: partial
    details:
      - With O(sync=true), every run syncs and reports a change.
options:
  cluster:
    description: The vSphere cluster of the Supervisor. You can omit it if the vCenter has only one Supervisor.
  name:
    description:
      - The library's name, or the id of one that exists. If several libraries have this name, the one with the matching
        O(subscription_url) is used.
    type: raw
    required: true
  subscription_url:
    description: The address of the feed's C(lib.json). Needed to create the library.
    type: raw
  datastore:
    description:
      - Where the library is stored, by name or MOID, among the datastores of the Supervisor's cluster. Needed to create
        the library, which cannot move afterwards.
    type: raw
  on_demand:
    description:
      - Whether to download an image only when a cluster first needs it. A new library does so unless this is V(false).
    type: bool
  automatic_sync:
    description: Whether vCenter looks for new releases by itself. A new library does so unless this is V(false).
    type: bool
  ssl_thumbprint:
    description: The SHA-256 or SHA-1 hash of the feed's certificate. Needed if vCenter does not trust the certificate.
    type: raw
  subscription_username:
    description: The user of a feed that needs a login. For a library that another vCenter publishes, it is V(vcsp).
    type: raw
  subscription_password:
    description:
      - That user's password. vCenter never shows it, so it is sent only when the library is created or changes in
        another way.
    type: str
  sync:
    description: Sync now. Otherwise only a library that is new, empty or has a new O(subscription_url) is synced.
    type: bool
    default: false
  force:
    description:
      - Allow the module to replace a source library that contains releases, to add an empty library next to it, or to
        change the subscription URL of a library that contains items. Running clusters can then scale or upgrade only to
        the releases that remain.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for the sync, and then for the Supervisor.
    type: int
    default: 1800
notes:
  - Making a library the source needs the privilege C(Namespaces.Manage).
  - Creating one needs C(ContentLibrary.ProbeSubscription), C(ContentLibrary.CreateSubscribedLibrary) and
    C(Datastore.AllocateSpace). Changing one needs C(ContentLibrary.ProbeSubscription) and
    C(ContentLibrary.UpdateSubscribedLibrary), and syncing it C(ContentLibrary.SyncLibrary).
seealso:
  - module: gpuops.vsphere.supervisor_namespace
  - module: gpuops.vsphere.tkg_cluster
"""

EXAMPLES = r"""
- name: Subscribe to Kubernetes releases
  gpuops.vsphere.supervisor_library:
    cluster: GPU Cluster
    name: Kubernetes releases
    subscription_url: https://content.example.com/lib.json
    datastore: vsanDatastore

- name: On a closed network, use a local library that was filled by hand
  gpuops.vsphere.supervisor_library:
    cluster: GPU Cluster
    name: Imported releases
"""

RETURN = r"""
library:
  description:
    - The library. In check mode, the C(id), C(last_sync_time) and C(item_count) of a new one are null.
    - The subscription's settings are null for a local library.
  returned: success
  type: dict
  sample:
    id: 0b3f6c1e-58d2-4a47-9a5e-7c1d2f9b8e40
    name: Kubernetes releases
    type: subscribed
    datastore: {name: vsanDatastore, moid: datastore-15}
    subscription_url: https://content.example.com/lib.json
    on_demand: true
    automatic_sync: true
    ssl_thumbprint: null
    subscription_username: null
    last_sync_time: "2026-03-02T21:14:07.000Z"
    item_count: 42
    supervisor: {name: GPU Cluster, moid: domain-c8}
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..module_utils._core.errors import TaskFailed
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step
from ..module_utils._core.text import whole_number
from ..module_utils._supervisor import release_library as rules
from ..module_utils._supervisor.io import release_library as adapter
from ..module_utils._supervisor.io.library import read_library_names
from ..module_utils._supervisor.io.supervisor import require_supervisors
from ..module_utils._supervisor.release_library import Library, Request
from ..module_utils._supervisor.supervisor import only_supervisor
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.rest import Rest
from ..module_utils._vcenter.io.session import open_vcenter


def find_library(rest: Rest, names: Mapping[str, str], request: Request) -> Library | None:
    return rules.choose([adapter.read_library(rest, key) for key in rules.ids_named(request.name, names)], request)


def make_plan(task: Task) -> Plan:
    scope = parse_scope(task.params)
    request = rules.parse_request(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    vcenter = open_vcenter(task)
    soap, rest = vcenter.soap, vcenter.rest
    supervisor = only_supervisor(require_supervisors(vcenter, scope))
    datastores = adapter.read_datastores(soap, supervisor)
    datastore = rules.find_datastore(request.datastore, datastores, supervisor) if request.datastore else None
    names, sources = read_library_names(rest), adapter.read_sources(rest, supervisor)
    adapter.require_visible(rest, supervisor, (key for key in sources if key not in names))
    current = find_library(rest, names, request)
    if current:
        wanted = rules.edited_library(current, request, datastore)
    else:
        wanted = rules.new_library(request, datastore, list(names.values()))
    source = rules.SourceChange(
        [names.get(key, key) for key in sources], wanted.name, adapter.keeps_other_sources(soap)
    )
    is_source = wanted.id in sources
    if current and not task.params["force"]:
        rules.refuse_another_feed(current, wanted)
    if not is_source and not task.params["force"]:
        in_use = [adapter.read_library(rest, key) for key in sources if key in names]
        rules.refuse_replacing(in_use, wanted, source.keeps_others, supervisor)
    if wanted.subscription and rules.needs_probe(current, wanted):
        adapter.probe(rest, wanted.subscription, rules.password_for(wanted, request))

    def stored() -> Library:
        library = find_library(rest, {str(current.id): request.name} if current else read_library_names(rest), request)
        if library is None:
            raise TaskFailed(
                f"vCenter accepted library '{wanted.name}', but does not list it. {rules.GLOBAL_PERMISSION} "
                "Check that before the next run, which would create it again."
            )
        if library.subscription != wanted.subscription:
            raise TaskFailed(f"vCenter accepted the change to library '{wanted.name}', but does not show it.")
        return library

    steps = []
    syncs = current is None or rules.needs_sync(current, wanted, request)
    if current is None:
        create = partial(adapter.create_library, rest, wanted, request.password)
        steps += [
            Step([rules.describe_creation(wanted)], create),
            Step([], lambda: adapter.await_first_sync(rest, stored(), timeout)),
        ]
    elif current != wanted:
        update = partial(adapter.update_library, rest, current, wanted, request.password)
        steps.append(Step(rules.describe_edit(current, wanted), update))
    if current and syncs:
        steps += [
            Step([f"{wanted.name}: sync"], partial(adapter.start_sync, rest, current)),
            Step([], partial(adapter.await_sync, rest, current, timeout)),
        ]
    if not is_source:
        steps += [
            Step([source.describe(supervisor)], lambda: adapter.set_source(soap, rest, supervisor, str(stored().id))),
            Step([], lambda: adapter.await_source(rest, supervisor, str(stored().id), timeout)),
        ]

    def result(library: Library) -> dict[str, Any]:
        return {"library": rules.library_row(library, datastores, supervisor)}

    return Plan(
        result=result(wanted),
        steps=steps,
        before={"library": current and {**rules.settings(current), "synced": not syncs}, "sources": source.before},
        after={
            "library": {**rules.settings(wanted), "synced": True},
            "sources": source.before if is_source else source.after,
        },
        confirm=lambda: result(stored()),
    )


def main() -> None:
    spec = vcenter_spec(
        name={"type": "raw", "required": True},
        subscription_url={"type": "raw"},
        datastore={"type": "raw"},
        on_demand={"type": "bool"},
        automatic_sync={"type": "bool"},
        ssl_thumbprint={"type": "raw"},
        subscription_username={"type": "raw"},
        subscription_password={"type": "str", "no_log": True},
        sync={"type": "bool", "default": False},
        force={"type": "bool", "default": False},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
