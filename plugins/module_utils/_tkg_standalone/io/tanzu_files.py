"""The files that go into the `tanzu` CLI and come out of it. They may hold credentials, so no error quotes one."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path
from typing import Any

from ..._core.documents import Json, dig
from ..._core.errors import InvalidInput, PreconditionFailed
from ..._core.io.files import read_bounded
from ..._core.io.yaml import load_all, load_as_typed
from ..._kube.kubeconfig import Access, select_context
from ..cluster import ConfigFile
from ..config import Variables


def read_config_file(path: str | None) -> ConfigFile:
    if path is None:
        return ConfigFile()
    source = f"config_file '{path}'"
    text = _read(path, source)
    try:
        documents = list(filter(None, load_all(text, source)))
    except InvalidInput as error:
        raise InvalidInput(error.message + _false_space(text)) from None
    if cluster := cluster_among(documents):
        return ConfigFile(_secret_data(documents), cluster, text)
    if len(documents) != 1 or not isinstance(documents[0], dict) or "kind" in documents[0]:
        raise InvalidInput(f"{source} holds neither variables such as CLUSTER_PLAN: dev, nor a Cluster.")
    typed = load_as_typed(text)
    variables = {
        str(name).upper(): _as_variable(value, typed.get(name, str(value)))
        for name, value in documents[0].items()
        if value is not None and value != ""
    }
    return ConfigFile(variables)


def cluster_among(documents: list[Any]) -> Json | None:
    return next((document for document in documents if dig(document, "kind") == "Cluster"), None)


def holds_login(dest: str, cluster: str, access: Access | None) -> bool:
    """Whether `dest` has this login already, privately. Raises if writing there would destroy anything else."""
    path = Path(dest)
    if os.path.isdir(path) or not os.access(os.path.dirname(os.path.realpath(path)) + os.sep, os.W_OK):
        raise InvalidInput(f"kubeconfig_dest '{dest}' must name a file in a folder that exists and is writable.")
    if not path.exists() or path.stat().st_size == 0:
        return False
    saved = _only_login(dest)
    if saved is None or saved.name not in (f"{cluster}-admin@{cluster}", access and access.name):
        raise PreconditionFailed(
            f"kubeconfig_dest '{dest}' exists and holds something other than the admin login of {cluster}, "
            "so it is not overwritten. Choose another path, or remove the file."
        )
    is_current = access is not None and (saved.cluster, saved.user) == (access.cluster, access.user)
    return is_current and stat.S_IMODE(path.stat().st_mode) == 0o600


def _as_variable(value: Any, typed: Any) -> Any:
    if isinstance(value, (list, dict)):
        return value
    # The CLI gets it in quotes, where True would no longer be the same as true.
    return typed.lower() if isinstance(value, bool) and typed.lower() in ("true", "false") else typed


def _false_space(text: str) -> str:
    """An editor does not show these, and the parser may stumble only on a later line."""
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.match(r"(?: *|[- ]*[\w./-]+:)([\t\xa0])", line):
            kind = "tab" if found[1] == "\t" else "no-break space"
            return f" Line {number} has a {kind} where a space belongs."
    return ""


def _only_login(dest: str) -> Access | None:
    try:
        documents = load_all(_read(dest, dest), dest)
        sections = [dig(document, name) for document in documents for name in ("clusters", "users", "contexts")]
        if len(sections) == 3 and all(isinstance(items, list) and len(items) == 1 for items in sections):
            return select_context(documents, None, dest) if all(dig(items[0], "name") for items in sections) else None
    except InvalidInput:
        pass
    return None


def _read(path: str, source: str) -> str:
    try:
        content = read_bounded(path)
        # PowerShell's > writes UTF-16.
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Cannot read {source}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{source} is not UTF-8 text.") from None


def _secret_data(documents: list[Any]) -> Variables:
    """The passwords among a manifest's Secrets, so that they can be blanked in what the CLI prints."""
    secrets = [document for document in documents if dig(document, "kind") == "Secret"]
    parts = [part for secret in secrets for key in ("stringData", "data") if isinstance(part := secret.get(key), dict)]
    return {f"{index}_{name}": value for index, part in enumerate(parts) for name, value in part.items()}
