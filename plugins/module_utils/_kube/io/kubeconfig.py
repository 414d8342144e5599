"""Kubeconfig files."""

from __future__ import annotations

import fcntl
import os
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..._core.documents import Json, dig, named
from ..._core.errors import AuthenticationFailed, InvalidInput, PreconditionFailed, TaskFailed, Unsupported
from ..._core.io.files import read_bounded
from ..._core.io.yaml import dump, load_all
from ..kubeconfig import Access, select_context
from .oidc import refreshed, usable_id_token

FILE_KEYS = {"cluster": ("certificate-authority",), "user": ("client-certificate", "client-key", "tokenFile")}


@dataclass(frozen=True)
class SavedLogin:
    access: Access
    is_private: bool


def load_access(paths: Sequence[str], context: str | None, logs_in: bool = True) -> Access:
    """Each of `paths` may be a list such as a.yml:b.yml. An expired OIDC token is refreshed, and saved in its file.

    `logs_in` is false for a caller that has credentials of its own.
    """
    files = _read_all(paths, context)
    access = select_context(list(files.values()), context, ", ".join(paths))
    user = access.user if logs_in else {}
    if user.get("as"):
        raise Unsupported(
            f"The kubeconfig user '{access.user_name}' impersonates '{user['as']}', but the Python client does not "
            "support impersonation, and would act with the user's own permissions. Choose a context without 'as'."
        )
    if dig(user, "auth-provider", "name") == "oidc":
        home = next(path for path, document in files.items() if named(document.get("users"), access.user_name))
        token = usable_id_token(_oidc_config(files[home], access.user_name)) or _refresh(home, access.user_name)
    elif user.get("tokenFile"):
        token = _read_token(user["tokenFile"])
    else:
        return access
    # Only the token goes on: Helm would spend a refresh token in a copy of the file that is then thrown away.
    others = {key: value for key, value in user.items() if key not in ("auth-provider", "tokenFile")}
    return replace(access, user={**others, "token": token})


def kubeconfig_files(listed: str) -> list[str]:
    """The files of a list like KUBECONFIG's. A name that holds a colon itself is one file."""
    parts = [listed] if os.path.lexists(listed) else [part.strip() for part in listed.split(os.pathsep)]
    return [os.path.expanduser(part) for part in parts if part]


def saved_login(dest: str) -> SavedLogin | None:
    """What an earlier run left at `dest`. Raises if writing there would destroy anything else."""
    path = Path(dest)
    if os.path.isdir(path) or not os.path.isdir(path.absolute().parent):
        raise InvalidInput(f"dest '{dest}' must name a file in a folder that exists.")
    if not os.path.exists(path) or path.stat().st_size == 0:
        return None
    try:
        document = _read(path)
        access = select_context([document], None, dest)
        if access.token and all(len(document[section]) == 1 for section in ("clusters", "users", "contexts")):
            return SavedLogin(access, stat.S_IMODE(path.stat().st_mode) == 0o600)
    except InvalidInput:
        pass
    raise PreconditionFailed(
        f"dest '{dest}' exists and is not a kubeconfig with a single token login, so it is not overwritten. "
        "Choose another path, or remove the file."
    )


def write_kubeconfig(dest: str, access: Access) -> None:
    """Mode 0600 from the first byte, and never half written."""
    path = os.path.realpath(dest)
    try:
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path), prefix=".gpuops-") as folder:
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(dump(access.kubeconfig()))
            os.replace(draft, path)
    except OSError as error:
        raise TaskFailed(f"Cannot write the kubeconfig '{dest}': {error.strerror}.") from None


def _read_all(paths: Sequence[str], context: str | None) -> dict[Path, Json]:
    """A missing file is skipped only once the context is chosen, so that a typo cannot select another cluster."""
    files: dict[Path, Json] = {}
    listed = [Path(name) for entry in paths for name in kubeconfig_files(entry)]
    for path in listed:
        is_settled = context or any(document.get("current-context") for document in files.values())
        if os.path.exists(path) or not (is_settled and any(map(os.path.exists, listed))):
            files[path] = _read(path)
    return files


def _oidc_config(document: Json, user: str) -> Json:
    config = dig(named(document.get("users"), user), "user", "auth-provider", "config")
    return config if isinstance(config, dict) else {}


def _refresh(path: Path, user: str) -> str:
    """A refresh token may work only once. So the file is opened for writing, locked and read again before it is spent.

    It is written in place, as kubectl writes it, which keeps its owner, its mode and the links to it.
    """
    try:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            document = _parse(path)
            config = _oidc_config(document, user)
            if token := usable_id_token(config):
                return token
            tokens = refreshed(config, user)
            config.update(tokens)
            file.write(dump(document).encode())
            file.truncate()
    except OSError as error:
        raise PreconditionFailed(
            f"The OIDC token of '{user}' has expired, and a new one cannot be saved in '{path}': {error.strerror}."
        ) from None
    if "id-token" not in tokens:
        raise AuthenticationFailed(f"The OIDC provider gave '{user}' no ID token. Log in again, with the scope openid.")
    return str(tokens["id-token"])


def _read_token(path: str) -> str:
    try:
        return read_bounded(path).decode("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise InvalidInput(f"Cannot read the kubeconfig's tokenFile '{path}': {error.strerror}.") from None


def _read(path: Path) -> Json:
    document = _parse(path)
    _anchor_paths(document, path.absolute().parent)
    return document


def _parse(path: Path) -> Json:
    try:
        documents = load_all(read_bounded(path), f"The kubeconfig '{path}'") or [{}]
    except OSError as error:
        raise InvalidInput(f"Cannot read the kubeconfig '{path}': {error.strerror}.") from None
    if len(documents) != 1 or not _is_kubeconfig(documents[0]):
        raise InvalidInput(f"'{path}' is not a kubeconfig: it needs lists of clusters, users and contexts.")
    return dict(documents[0])


def _is_kubeconfig(document: object) -> bool:
    def is_well_formed(kind: str) -> bool:
        entries = dig(document, f"{kind}s") or []
        return isinstance(entries, list) and all(
            isinstance(entry, dict) and isinstance(entry.get(kind) or {}, dict) for entry in entries
        )

    return isinstance(document, dict) and all(map(is_well_formed, ("cluster", "user", "context")))


def _anchor_paths(document: Json, folder: Path) -> None:
    """Paths in a kubeconfig are relative to the file, and Helm gets its copy elsewhere."""
    for kind, keys in FILE_KEYS.items():
        for entry in document.get(f"{kind}s") or ():
            for key in keys:
                if dig(entry, kind, key):
                    entry[kind][key] = str(folder / str(entry[kind][key]))
            command = str(dig(entry, kind, "exec", "command") or "")
            if os.sep in command:
                entry[kind]["exec"]["command"] = str(folder / command)
