# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: gpu_hosts
short_description: The ESXi hosts of a vCenter that have NVIDIA GPUs
version_added: 0.2.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
description:
  - Reads a YAML file whose name ends in C(gpu_hosts.yml) or C(gpu_hosts.yaml). Use one file for each vCenter.
  - Each host gets the variable C(gpu_host). It contains the host's entry from M(gpuops.vsphere.gpu_info), plus
    C(vcenter), C(datacenter), C(cluster_group), C(gpu_count), C(gpu_models) and C(gpu_modes).
  - The groups are C(gpu_hosts), C(vcenter_<name>), C(cluster_<name>), C(vcenter_<name>_cluster_<name>),
    C(gpu_model_<model>), C(gpu_mode_<active mode>), C(gpu_reboot_required) and C(gpu_unreachable).
  - A host that vCenter cannot reach shows no devices. It is in C(gpu_unreachable), and not in C(gpu_hosts).
  - Each host also gets C(gpuops_vcenter_hostname) and C(gpuops_vcenter_port), so that this collection's tasks go to
    the vCenter that it came from. A task without its own credentials uses the credentials in this file. They are kept
    only in memory, and never in a variable or in the cache.
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
requirements:
  - pyvmomi >= 8.0.3
notes:
  - The connection and scope options can be vault-encrypted, or can be templates that use lookups and extra variables.
options:
  plugin:
    description: Marks the file as a source of this plugin.
    type: str
    required: true
    choices: [gpuops.vsphere.gpu_hosts]
  hostname:
    description: Name or address of the vCenter. Falls back to E(VMWARE_HOST).
    type: raw
  username:
    description: The vCenter user, with its domain. Falls back to E(VMWARE_USER).
    type: raw
  password:
    description: The user's password. A rejected password is not retried. Falls back to E(VMWARE_PASSWORD).
    type: raw
  port:
    description: The vCenter's HTTPS port. Falls back to E(VMWARE_PORT), then to V(443).
    type: raw
  validate_certs:
    description:
      - Whether to verify TLS certificates. Falls back to E(VMWARE_VALIDATE_CERTS), then to V(true).
      - If a CA is given in any way, a false value in the environment variable is ignored.
      - If it is given here, the hosts get it as C(gpuops_vcenter_validate_certs).
    type: raw
  ca_path:
    description:
      - PEM file with the CA certificates to trust. Falls back to E(VMWARE_CA_PATH), then to the system's trust.
      - A relative path in this file starts in the file's folder. The hosts get the path as C(gpuops_vcenter_ca_path).
    type: raw
  proxy_host:
    description: An HTTP proxy to tunnel through. Falls back to E(VMWARE_PROXY_HOST).
    type: raw
  proxy_port:
    description: The proxy's port. Falls back to E(VMWARE_PROXY_PORT), then to V(80).
    type: raw
  datacenter:
    description: Only this datacenter, given by name, inventory path or MOID.
    type: raw
  cluster:
    description: Only this vSphere cluster, given by name, inventory path or MOID.
    type: raw
  esxi_hostname:
    description: Only this host or list of hosts, by name or MOID.
    type: raw
  vcenter_name:
    description: What the vCenter is called in group names. By default its address.
    type: raw
  hostnames:
    description:
      - Jinja expressions over C(gpu_host). The first one that returns a string gives the host's inventory name. If
        there is no such expression, the host's name in vCenter is used.
      - If a group or another vCenter's host already has the name, O(vcenter_name) is appended, with a warning.
    type: list
    elements: str
    default: []
  hosts_without_gpus:
    description: Also list the hosts that have no NVIDIA GPU. They are not in the group C(gpu_hosts).
    type: bool
    default: false
  driver_packages:
    description:
      - Also read the NVIDIA packages of each GPU host. Before vSphere 9.1, only the packages show the driver version.
      - Costs one request for each GPU host, and needs the privilege C(Host.Config.Image).
    type: bool
    default: false
"""

EXAMPLES = r"""
---
# vcenter.gpu_hosts.yml, with the connection in VMWARE_HOST, VMWARE_USER and VMWARE_PASSWORD
plugin: gpuops.vsphere.gpu_hosts

---
# east.gpu_hosts.yml
plugin: gpuops.vsphere.gpu_hosts
vcenter_name: east
hostname: vcenter.east.example.com
username: gpuops@vsphere.local
password: "{{ lookup('ansible.builtin.env', 'EAST_PASSWORD') }}"
cluster: GPU Cluster
compose:
  gpu_count: gpu_host.gpu_count
keyed_groups:
  - key: gpu_host.version
    prefix: esxi
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/gpu_hosts
cache_timeout: 600
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError, AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.release import __version__ as CORE_VERSION

from ..module_utils._core.connection import Connection
from ..module_utils._core.errors import InvalidInput
from ..module_utils._core.text import boolean, folded, known_keys, listing, one_name, version_numbers
from ..module_utils._hosts.facts import Row
from ..module_utils._hosts.groups import free_name, group_word, groups_of, host_facts, plain_name, vcenter_word
from ..module_utils._hosts.io.facts import read_host_rows
from ..module_utils._vcenter.inventory import Scope, parse_scope
from ..module_utils._vcenter.io.options import connection_spec, vcenter_connection
from ..module_utils._vcenter.io.vcenter import vcenter_session
from ..plugin_utils import _inventory_logins
from ..plugin_utils._guard import ANSIBLES_OWN, error_text
from ..plugin_utils._roles.common import fingerprint

SETTINGS = (*connection_spec(), "datacenter", "cluster", "esxi_hostname", "vcenter_name")
TEXT_SETTINGS = ("hostname", "username", "password", "ca_path", "proxy_host")


def _as_data(value: Any) -> Any:
    """Before ansible-core 2.19, every text is a template unless it is marked."""
    if version_numbers(CORE_VERSION) >= (2, 19):
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):  # type: ignore[misc]
    NAME = "gpuops.vsphere.gpu_hosts"

    def verify_file(self, path: str) -> bool:
        return path.endswith(("gpu_hosts.yml", "gpu_hosts.yaml")) and bool(super().verify_file(path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            self._fill(self._read_config_data(path), path, cache)
        except ANSIBLES_OWN:
            raise
        except Exception as error:
            raise AnsibleParserError(error_text(error)) from None

    def _fill(self, source: Mapping[str, Any], path: str, cache: bool) -> None:
        settings = self._settings(known_keys(source, self.get_options(), "The source"), Path(path))
        connection = vcenter_connection(settings, self.display.warning)
        word = group_word(one_name(settings.get("vcenter_name", vcenter_word(connection.address)), "vcenter_name"))
        if not word:
            raise InvalidInput("vcenter_name needs a letter or a digit.")
        hosts = self._hosts(connection, parse_scope(settings), path, cache)
        if settings.keys() & {"username", "password", "proxy_host"}:
            _inventory_logins.remember(connection)
        # What came from the environment is left to it, so that an AWX job keeps its own credential and its warning.
        variables = {
            "gpuops_vcenter_hostname": connection.address.host,
            "gpuops_vcenter_port": connection.address.port,
            **{f"gpuops_vcenter_{key}": settings[key] for key in ("validate_certs", "ca_path") if key in settings},
        }
        self.inventory.add_group("gpu_hosts")
        name_counts = Counter(folded(facts["name"]) for facts in hosts)
        for facts in hosts:
            if facts["gpu_count"] != 0 or self.get_option("hosts_without_gpus"):
                identifier = facts["name" if name_counts[folded(facts["name"])] == 1 else "moid"]
                self._add({**facts, "vcenter": str(connection.address)}, identifier, word, variables)
        if away := listing(plain_name(facts["name"]) for facts in hosts if facts["gpu_count"] is None):
            self.display.warning(
                f"vCenter cannot reach {away}. Such hosts are in the group gpu_unreachable, and not in gpu_hosts."
            )

    def _settings(self, source: Mapping[str, Any], path: Path) -> dict[str, Any]:
        """From the file itself: Ansible's own conversions would strip quotes from a password."""
        self.templar.available_variables = self._vars
        settings = {key: self._evaluated(source[key], key) for key in SETTINGS if key in source}
        for key, value in settings.items():
            # Falling back would mean another vCenter, or a wider scope.
            if value is None or value == "":
                raise InvalidInput(f"{key} is empty. Give a value or leave the option out.")
            if key in TEXT_SETTINGS and not isinstance(value, str):
                raise InvalidInput(f"{key} must be text. Put it in quotes.")
        if "validate_certs" in settings:
            settings["validate_certs"] = boolean(settings["validate_certs"], "validate_certs")
        if "ca_path" in settings:
            settings["ca_path"] = str(path.absolute().parent / Path(settings["ca_path"]).expanduser())
        return settings

    def _evaluated(self, value: Any, key: str) -> Any:
        try:
            # What a vault holds is the value itself, even if it looks like a template.
            if not _is_vaulted(value):
                value = self.templar.template(value)
            return str(value) if _is_vaulted(value) else value
        except AnsibleError as error:
            # Ansible's message quotes the text, which may be the password itself.
            cause = "Check its template or its vault, or mark it !unsafe." if key == "password" else error.message
            raise InvalidInput(f"{key} cannot be evaluated. {cause}") from None

    def _hosts(self, connection: Connection, scope: Scope, path: str, may_read_cache: bool) -> list[Row]:
        packages, caching = self.get_option("driver_packages"), self.get_option("cache")
        # One file can mean several vCenters, by way of the environment.
        question = fingerprint([str(connection.address), connection.username, vars(scope), packages])
        key = f"{self.get_cache_key(path)}_{question[:16]}"
        if caching and may_read_cache and (cached := self.cache.get(key)) is not None:
            return list(cached)
        with vcenter_session(connection, self.display.warning) as vcenter:
            hosts = host_facts(vcenter.inventory, *read_host_rows(vcenter, scope, packages))
        if caching:
            self.cache[key] = hosts
        return hosts

    def _add(self, facts: Row, identifier: str, vcenter: str, connection: Mapping[str, Any]) -> None:
        variables = _as_data({**connection, "gpu_host": facts})
        name = self._name(facts, vcenter, variables)
        if name != identifier:
            variables["esxi_gpu_hostname"] = _as_data(identifier)
        self.inventory.add_host(name)
        for key, value in variables.items():
            self.inventory.set_variable(name, key, value)
        for group in groups_of(facts, vcenter):
            self.inventory.add_host(name, self.inventory.add_group(group))
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict)

    def _name(self, facts: Row, vcenter: str, variables: Mapping[str, Any]) -> str:
        wanted = plain_name(self._chosen_name(variables) or facts["name"])
        taken = {
            name
            for name in (wanted, f"{wanted}_{vcenter}")
            if name in self.inventory.groups or self._is_another_host(name, facts)
        }
        name = free_name(wanted, vcenter, facts["moid"], taken)
        if name != wanted:
            self.display.warning(
                f"The name {wanted} is taken, so that host of {facts['vcenter']} is listed as {name}. "
                "Set hostnames to give it a name that does not depend on the other sources."
            )
        return name

    def _chosen_name(self, variables: Mapping[str, Any]) -> str | None:
        for expression in self.get_option("hostnames"):
            try:
                name = self._compose(expression, variables)
            except AnsibleError as error:
                if self.get_option("strict"):
                    raise AnsibleParserError(f"hostnames: {expression} gives no name: {error}") from None
                continue
            if isinstance(name, str) and name.strip():
                return name
        return None

    def _is_another_host(self, name: str, facts: Row) -> bool:
        """A host of a static inventory, or one that an overlapping source listed, is this same host."""
        listed = self.inventory.hosts[name].vars.get("gpu_host") if name in self.inventory.hosts else None
        return isinstance(listed, Mapping) and any(listed.get(key) != facts[key] for key in ("vcenter", "moid"))


def _is_vaulted(value: Any) -> bool:
    """The class has one name before ansible-core 2.19 and another since."""
    return type(value).__name__ in ("AnsibleVaultEncryptedUnicode", "EncryptedString")
