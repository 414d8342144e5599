"""The files that go into the `tanzu` CLI and come out of it. They may hold credentials, so no error quotes one."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import Any

from .._domain.documents import Json, dig
from .._domain.errors import InvalidInput, PreconditionFailed
from .._domain.kubeconfig import Access, select_context
from .._domain.standalone_cluster import ConfigFile
from .._domain.standalone_config import Variables
from .._files import read_bounded
from .._libraries import missing_library

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True


def read_config_file(path: str | None) -> ConfigFile:
    if not HAS_YAML:
        raise missing_library("PyYAML")
    if path is None:
        return ConfigFile()
    source = f"config_file '{path}'"
    text = _read(path, source)
    documents = parse_documents(text, source)
    if cluster := cluster_among(documents):
        return ConfigFile(_secret_data(documents), cluster, text)
    if len(documents) != 1 or not isinstance(documents[0], dict) or "kind" in documents[0]:
        raise InvalidInput(f"{source} holds neither variables such as CLUSTER_PLAN: dev, nor a Cluster.")
    # Read once more without types, so that an unquoted 22.10 stays 22.10.
    exact = next(filter(None, yaml.load_all(text, Loader=yaml.BaseLoader)))
    variables = {
        str(name).upper(): value if isinstance(value, (list, dict)) else exact.get(name, str(value))
        for name, value in documents[0].items()
        if value is not None and value != ""
    }
    return ConfigFile(variables)


def parse_documents(text: str, source: str) -> list[Any]:
    try:
        return [document for document in yaml.safe_load_all(text) if document]
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InvalidInput(f"{source} is not valid YAML{f', at line {mark.line + 1}' if mark else ''}.") from None


def cluster_among(documents: list[Any]) -> Json | None:
    return next((document for document in documents if dig(document, "kind") == "Cluster"), None)


def flat_text(variables: Variables) -> str:
    """Every value in quotes, whatever the CLI's YAML parser would take for a number."""
    return str(yaml.safe_dump(variables, default_style='"', width=1 << 20))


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


def _only_login(dest: str) -> Access | None:
    try:
        documents = parse_documents(_read(dest, dest), dest)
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
