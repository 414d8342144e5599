"""Exports the vCenter of VMWARE_*, asks it and its copy the same questions, and writes the differences to a file."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .differences import differences, page
from .document import Json, SnapshotError, read_snapshot
from .simulation import Simulation

QUESTIONS = Path(__file__).with_name("questions.yml")


def _ask(folder: Path, env: dict[str, str], *before: str) -> Json:
    answers = folder / "answers.json"
    variables = json.dumps({"gpuops_export_dest": str(folder), "answers_dest": str(answers)})
    command = ["ansible-playbook", *before, str(QUESTIONS), "-e", variables]
    subprocess.run(command, env={**os.environ, **env}, stdin=subprocess.DEVNULL, check=True)
    return json.loads(answers.read_text(encoding="utf-8"))


def main(dest: Path) -> str | None:
    dest.unlink(missing_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix="gpuops-probe-") as name:
            real = _ask(Path(name), {}, "gpuops.vsphere.export")
            snapshot = read_snapshot(Path(name, "snapshot.json"))
            with Simulation(snapshot, kubernetes=False) as simulation:
                lab = _ask(Path(name), simulation.env)
    except subprocess.CalledProcessError:
        return "The vCenter was not compared with the lab, because the playbook above failed."
    except SnapshotError as error:
        return f"The vCenter was not compared with the lab. {error}"
    found = differences(real, lab, snapshot)
    dest.write_text(page(found, snapshot, real), encoding="utf-8")
    print(f"Differences from the lab: {found.total()}. The list has no names from your vCenter, and is in {dest}")
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
