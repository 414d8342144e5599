"""The real `kustomize`, on a release's own example with some of its entries left out."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

from .._domain import errors
from .._domain.documents import Json
from .._domain.kubeflow_release import component_of
from .._domain.limits import KUBEFLOW_BUNDLE_BYTES, require_size
from .._files import read_bounded
from .._yaml import load_mapping
from .programs import process_errors

EXAMPLE, KUSTOMIZATION = "example", "kustomization.yaml"
BUILD_SECONDS = 900


def read_example(tree: Path) -> Json:
    path = tree / EXAMPLE / KUSTOMIZATION
    example = load_mapping(read_bounded(path), f"{EXAMPLE}/{KUSTOMIZATION}")
    entries = example.get("resources")
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise errors.InvalidInput(f"The source's {EXAMPLE}/{KUSTOMIZATION} has no list of resources.")
    return example


def build(tree: Path, example: Json, components: Collection[str], folder: Path) -> bytes:
    """`folder` gets a copy of the example amid links to the rest, so relative paths hold and `tree` is only read."""
    program = shutil.which("kustomize")
    if program is None:
        raise errors.MissingLibrary(
            "The program kustomize is not on the PATH. Install kustomize 5 where this task runs, "
            "or give a rendered file as source."
        )
    own = folder / EXAMPLE
    own.mkdir(parents=True)
    for entry in tree.iterdir():
        if entry.name != EXAMPLE:
            (folder / entry.name).symlink_to(entry)
    for path in filter(Path.is_file, (tree / EXAMPLE).rglob("*")):
        copy = own / path.relative_to(tree / EXAMPLE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    entries = [entry for entry in example["resources"] if component_of(entry) in components]
    (own / KUSTOMIZATION).write_text(json.dumps({**example, "resources": entries}, ensure_ascii=False), "utf-8")
    with process_errors(program, f"kustomize did not finish within {BUILD_SECONDS} s."):
        done = subprocess.run(
            [program, "build", str(own)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            # It clones remote bases with git, which must not ask for a password or leave a clone behind.
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0", "TMPDIR": str(folder)},
            timeout=BUILD_SECONDS,
            check=False,
        )
    if done.returncode:
        raise _failure(done.stderr.decode(errors="replace").replace(str(folder), str(tree)))
    require_size(len(done.stdout), KUBEFLOW_BUNDLE_BYTES, "What kustomize built")
    return done.stdout


def _failure(output: str) -> errors.GpuopsError:
    # Warnings come first. The cause comes last, after every folder that led to it.
    detail = " ".join(output[max(output.find("Error: "), 0) :].removeprefix("Error: ").split()).rstrip(".")
    message = f"kustomize could not build the source: {detail if len(detail) < 900 else '... ' + detail[-900:]}."
    if "git fetch" in detail or "'git'" in detail or "git submodule" in detail:
        return errors.ConnectionFailed(
            f"{message} This release takes some parts from other repositories, with git. "
            "Render it where those can be reached, and give the file as source."
        )
    return errors.InvalidInput(message)
