"""The files of an export. A file that was edited, or that no export wrote, is never overwritten."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..._core.errors import InvalidInput, PreconditionFailed
from ..._core.io.files import read_if_present, replace_file, require_writable
from ..._core.plan import Step
from ..._core.text import one_name

# In the format of sha256sum. Without it, every file counts as edited.
RECORD = ".gpuops-export.sha256"


@dataclass(frozen=True)
class File:
    """`found` is what is there now. `instead_of` is the edited file that this one is written beside."""

    path: Path
    content: bytes
    found: bytes | None
    instead_of: Path | None = None

    @property
    def is_current(self) -> bool:
        return self.found == self.content


def parse_folder(dest: object) -> Path:
    folder = Path(os.path.abspath(one_name(dest, "dest")))
    if not os.path.isdir(folder) and (os.path.lexists(folder) or folder.suffix.lower() in (".yml", ".yaml", ".json")):
        raise InvalidInput(f"dest: '{folder}' is not a folder. Set dest to the folder for site.yml and snapshot.json.")
    require_writable(folder / RECORD)
    return folder


def place_files(folder: Path, texts: Mapping[str, str]) -> list[File]:
    """`texts` are by file name."""
    record = _read_record(folder)
    return [_place(folder / name, text.encode(errors="replace"), record) for name, text in texts.items()]


def write_steps(files: list[File]) -> list[Step]:
    return [Step([f"{file.path}: write"], partial(_write_and_record, file)) for file in files if not file.is_current]


def _place(path: Path, content: bytes, record: Mapping[str, str]) -> File:
    beside = path.with_suffix(f".new{path.suffix}")
    for candidate, instead_of in ((path, None), (beside, path)):
        found = read_if_present(candidate)
        if found is None or found == content or _digest(found) == record.get(candidate.name):
            return File(candidate, content, found, instead_of)
    raise PreconditionFailed(
        f"'{path}' and '{beside.name}' were both edited, or were not written by an export. The export does not "
        "overwrite such files, so it wrote nothing. Move one of them away, or export into another folder."
    )


def _write_and_record(file: File) -> None:
    if read_if_present(file.path) != file.found:
        raise PreconditionFailed(f"'{file.path}' changed during the export, so it was not overwritten. Export again.")
    replace_file(file.path, file.content)
    record = {**_read_record(file.path.parent), file.path.name: _digest(file.content)}
    replace_file(file.path.with_name(RECORD), "".join(f"{record[name]}  {name}\n" for name in sorted(record)).encode())


def _read_record(folder: Path) -> dict[str, str]:
    lines = (read_if_present(folder / RECORD) or b"").decode(errors="replace").splitlines()
    return {words[1]: words[0] for words in map(str.split, lines) if len(words) == 2}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
