"""The options that vCenter modules share, and their values."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from ansible.module_utils.common.parameters import env_fallback

from ..._core.connection import Connection, parse_address
from ..._core.errors import InvalidInput
from ..._core.text import boolean, whole_number


def connection_spec() -> dict[str, Any]:
    # Only the password falls back here, so that Ansible masks it. The rest do in `vcenter_connection`,
    # which has to know whether a value came from the task or from the environment.
    return {
        "hostname": {"type": "str"},
        "username": {"type": "str", "aliases": ["admin", "user"]},
        "password": {
            "type": "str",
            "aliases": ["pass", "pwd"],
            "no_log": True,
            "fallback": (env_fallback, ["VMWARE_PASSWORD"]),
        },
        "port": {"type": "int"},
        "validate_certs": {"type": "bool"},
        "ca_path": {"type": "path"},
        "proxy_host": {"type": "str"},
        "proxy_port": {"type": "int"},
    }


def vcenter_spec(**own_options: Any) -> dict[str, Any]:
    """The connection, `datacenter` and `cluster`, which every vCenter module accepts, and the module's own."""
    return {
        **connection_spec(),
        "datacenter": {"type": "raw", "aliases": ["datacenter_name"]},
        "cluster": {"type": "raw", "aliases": ["cluster_name"]},
        **own_options,
    }


def host_spec(**own_options: Any) -> dict[str, Any]:
    return vcenter_spec(**{"esxi_hostname": {"type": "raw"}, **own_options})


def host_write_spec(**own_options: Any) -> dict[str, Any]:
    return host_spec(on_unreachable={"type": "str", "choices": ["fail", "skip"], "default": "fail"}, **own_options)


def journal_spec() -> dict[str, Any]:
    return {"run_id": {"type": "str"}, "take_over": {"type": "bool", "default": False}}


def vcenter_connection(params: Mapping[str, Any], warn: Callable[[str], None]) -> Connection:
    """The connection that `params` describes: a module's options, or its `supervisor` dict."""

    def setting(option: str, variable: str) -> Any:
        value = params.get(option)
        return value if value is not None else os.environ.get(variable, "").strip() or None

    def required(option: str, variable: str) -> str:
        value = setting(option, variable)
        if not value or not value.strip():
            raise InvalidInput(
                f"No vCenter {option} was given. Set the option {option}, the variable gpuops_vcenter_{option} "
                f"or the environment variable {variable}."
            )
        return str(value)

    def port(option: str, variable: str, default: int) -> int:
        value = setting(option, variable)
        return default if value is None else whole_number(value, f"{option} ({variable})", 1, 65535)

    address = parse_address(required("hostname", "VMWARE_HOST"), "hostname", port("port", "VMWARE_PORT", 443))
    ca_path = setting("ca_path", "VMWARE_CA_PATH")
    # Whoever gives a CA wants it used, whatever AWX has put into the environment.
    validate = params.get("validate_certs") if ca_path else setting("validate_certs", "VMWARE_VALIDATE_CERTS")
    validate_certs = validate is None or boolean(validate, "VMWARE_VALIDATE_CERTS")
    if not validate_certs and params.get("validate_certs") is None:
        warn(
            "TLS certificates are not verified, because the environment variable VMWARE_VALIDATE_CERTS is false "
            "(AWX sets it so by default). To verify them, give vCenter's CA as gpuops_vcenter_ca_path, or set "
            "gpuops_vcenter_validate_certs: true to use the system's trust store. To turn this warning off, set "
            "gpuops_vcenter_validate_certs: false."
        )
    proxy = setting("proxy_host", "VMWARE_PROXY_HOST")
    return Connection(
        address=address,
        username=required("username", "VMWARE_USER").strip(),
        password=required("password", "VMWARE_PASSWORD"),
        validate_certs=validate_certs,
        ca_path=os.path.expanduser(ca_path) if ca_path else None,
        proxy=parse_address(proxy, "proxy_host", port("proxy_port", "VMWARE_PROXY_PORT", 80)) if proxy else None,
    )
