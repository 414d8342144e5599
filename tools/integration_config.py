"""Write the running lab's variables where integration targets get them, then run the given command.

ansible-test scrubs the environment, so they cannot be inherited.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    config = {
        "lab_env": {name: value for name, value in os.environ.items() if name.startswith(("VMWARE_", "GPUOPS_LAB_"))},
        "gpuops_vcenter_hostname": os.environ["VMWARE_HOST"],
        "gpuops_vcenter_port": int(os.environ["VMWARE_PORT"]),
        "gpuops_vcenter_username": os.environ["VMWARE_USER"],
        "gpuops_vcenter_password": os.environ["VMWARE_PASSWORD"],
        "gpuops_vcenter_ca_path": os.environ["VMWARE_CA_PATH"],
        "ansible_remote_tmp": os.environ["ANSIBLE_REMOTE_TMP"],
        "ansible_async_dir": os.environ["ANSIBLE_ASYNC_DIR"],
    }
    Path("tests/integration/integration_config.yml").write_text(json.dumps(config, indent=2), encoding="utf-8")
    os.execvp(sys.argv[1], sys.argv[1:])
