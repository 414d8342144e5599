"""Hides secrets in what a role loops over or keeps as a fact, since Ansible prints both.

The action plugin opens them again on their way to the module. The key is random, and ends with the playbook run.
"""

from __future__ import annotations

import hmac
import multiprocessing
from collections.abc import Mapping
from typing import Any

from ansible.parsing.vault import VaultLib, VaultSecret

from ..module_utils._core.redaction import with_secrets_replaced

PREFIX = "sealed for this run: "


def run_digest(text: str) -> str:
    """The same in every worker of one run, which inherit its key. No one can try guesses of `text` against it."""
    return hmac.new(multiprocessing.current_process().authkey, text.encode(), "sha256").hexdigest()


def sealed(options: Mapping[str, Any]) -> dict[str, Any]:
    """Equal options stay equal, so that hosts can compare their declarations."""

    def seal(secret: str) -> str:
        return PREFIX + str(_vault().encrypt(secret, salt=run_digest(f"salt {secret}")).decode())

    return dict(with_secrets_replaced(options, seal))


def unsealed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: unsealed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [unsealed(item) for item in value]
    if isinstance(value, str) and value.startswith(PREFIX):
        return _vault().decrypt(value.removeprefix(PREFIX)).decode()
    return value


def _vault() -> VaultLib:
    return VaultLib([("default", VaultSecret(run_digest("key").encode()))])
