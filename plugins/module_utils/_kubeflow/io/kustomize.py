"""The real `kustomize`, on a release's own example with some of its entries left out."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..._core import errors
from ..._core.documents import Json
from ..._core.io.files import read_bounded
from ..._core.io.programs import process_errors
from ..._core.io.yaml import load_mapping
from ..._core.limits import KUBEFLOW_BUNDLE_BYTES, require_size
from ..release import EXTRAS, bundle_of, component_of

EXAMPLE, KUSTOMIZATION = "example", "kustomization.yaml"
BUILD_SECONDS = 900


@dataclass(frozen=True)
class Example:
    """`kustomizations` are the example's and those of its bundles, by folder.

    `owners` has the component of each of their entries, by folder and entry. A bundle has none.
    """

    kustomizations: Mapping[Path, Json]
    owners: Mapping[tuple[Path, str], str]

    def narrowed(self, components: Collection[str]) -> dict[Path, Json]:
        def entries(folder: Path) -> list[str]:
            listed = self.kustomizations[folder]["resources"]
            return [entry for entry in listed if is_kept(folder, entry)]

        def is_kept(folder: Path, entry: str) -> bool:
            owner = self.owners.get((folder, entry))
            return owner in components if owner else bool(entries(_bundle_folder(entry)))

        return {folder: {**own, "resources": entries(folder)} for folder, own in self.kustomizations.items()}


def read_example(tree: Path) -> Example:
    top = Path(EXAMPLE)
    kustomizations, owners = {top: _read_kustomization(tree, top)}, {}
    for entry in kustomizations[top]["resources"]:
        if main := bundle_of(entry):
            folder = _bundle_folder(entry)
            kustomizations[folder] = _read_kustomization(tree, folder)
            for part in kustomizations[folder]["resources"]:
                owners[folder, part] = main if component_of(part) == EXTRAS else component_of(part)
        else:
            owners[top, entry] = component_of(entry)
    return Example(kustomizations, owners)


def _bundle_folder(entry: str) -> Path:
    return Path(entry.removeprefix("../"))


def _read_kustomization(tree: Path, folder: Path) -> Json:
    name = str(folder / KUSTOMIZATION)
    kustomization = load_mapping(read_bounded(tree / name), name)
    entries = kustomization.get("resources")
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise errors.InvalidInput(f"The source's {name} has no list of resources.")
    return kustomization


def _lay_out(tree: Path, kustomizations: Mapping[Path, Json], copy: Path) -> None:
    """Copies of the folders that we edit, amid links to the rest, so relative paths hold and `tree` is only read."""
    for folder, kustomization in kustomizations.items():
        (copy / folder).mkdir(parents=True)
        for path in filter(Path.is_file, (tree / folder).rglob("*")):
            own = copy / path.relative_to(tree)
            own.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, own)
        (copy / folder / KUSTOMIZATION).write_text(json.dumps(kustomization, ensure_ascii=False), "utf-8")
    for parent in {parent for folder in kustomizations for parent in folder.parents}:
        for entry in (tree / parent).iterdir():
            if not (copy / parent / entry.name).exists():
                (copy / parent / entry.name).symlink_to(entry)


def build(tree: Path, example: Example, components: Collection[str], folder: Path) -> bytes:
    """`folder` is ours to fill."""
    program = shutil.which("kustomize")
    if program is None:
        raise errors.MissingLibrary(
            "The program kustomize is not on the PATH. Install kustomize 5 where this task runs, "
            "or give a rendered file as source."
        )
    _lay_out(tree, example.narrowed(components), folder)
    with process_errors(program, f"kustomize did not finish within {BUILD_SECONDS} s."):
        done = subprocess.run(
            [program, "build", str(folder / EXAMPLE)],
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
            f"{message} This release fetches some parts from other repositories with git. Render it on a machine that "
            "can reach those repositories, and give the rendered file as source."
        )
    return errors.InvalidInput(message)
