"""Write the vCenter's variables where integration targets get them, then run the given command.

ansible-test scrubs the environment, so they cannot be inherited.
"""

from __future__ import annotations

import base64
import json
import os
import sys
from pathlib import Path

from .offline import EXEMPTION_VARIABLES, PROXY_VARIABLES

CONNECTION = {
    "hostname": "VMWARE_HOST",
    "port": "VMWARE_PORT",
    "username": "VMWARE_USER",
    "password": "VMWARE_PASSWORD",
    "validate_certs": "VMWARE_VALIDATE_CERTS",
    "ca_path": "VMWARE_CA_PATH",
}


def _starting_with(*prefixes: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)}


def _as_text(value: str) -> str:
    """A real password may look like a template."""
    return f"{{{{ '{base64.b64encode(value.encode()).decode()}' | b64decode }}}}"


def _keep_guard() -> None:
    """An alias env/set/NAME/VALUE is the one way to give a target a variable. This runs in a copy of the checkout."""
    names = (*PROXY_VARIABLES, *EXEMPTION_VARIABLES)
    aliases = "".join(f"\nenv/set/{name}/{os.environ[name]}" for name in names if name in os.environ)
    for target in Path("tests/integration/targets").iterdir():
        with (target / "aliases").open("a", encoding="utf-8") as file:
            file.write(aliases)


if __name__ == "__main__":
    connection = {option: os.environ[name] for option, name in CONNECTION.items() if name in os.environ}
    config = {
        "lab_env": _starting_with("VMWARE_", "GPUOPS_LAB_") if "GPUOPS_LAB_URL" in os.environ else {},
        "proxy_env": _starting_with("VMWARE_PROXY_"),
        **{f"gpuops_vcenter_{option}": _as_text(value) for option, value in connection.items()},
        "ansible_remote_tmp": os.environ["ANSIBLE_REMOTE_TMP"],
        "ansible_async_dir": os.environ["ANSIBLE_ASYNC_DIR"],
    }
    Path("tests/integration/integration_config.yml").write_text(json.dumps(config, indent=2), encoding="utf-8")
    if config["lab_env"]:
        _keep_guard()
    os.execvp(sys.argv[1], sys.argv[1:])
