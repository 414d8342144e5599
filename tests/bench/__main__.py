"""Measures the modules against their peers, whole runs and the calculations, for docs/performance.md."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import shlex
import sys
from importlib.metadata import version
from pathlib import Path

from . import calculations, rollout, whole_runs
from .cases import CASES, LARGE, SMALL, TARGET_LATENCY_MS
from .comparison import ENOUGH_SECONDS, Settings, compare
from .figures import figures
from .measuring import BenchFailed, progress
from .tables import MISSED, with_figures

PAGE = Path(__file__).parents[2] / "docs/performance.md"
PARTS = (*CASES, "rollout", *whole_runs.PARTS, "calculations")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog='make bench ARGS="..."', description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=f"any of {', '.join(PARTS)}")
    add("--hosts", nargs="+", type=int, default=[8, SMALL, LARGE], metavar="N", help="default: %(default)s")
    add("--latency", nargs="+", type=int, default=[0, TARGET_LATENCY_MS], metavar="MS", help="default: %(default)s")
    add("--runs", type=int, default=3, help=f"of each client, unless {ENOUGH_SECONDS} s are spent (default: 3)")
    peers = parser.add_mutually_exclusive_group().add_argument
    peers("--slow-peers", action="store_true", help=f"also run the peers on more than {SMALL} hosts")
    peers("--no-peers", action="store_true", help="run no peer")
    add("--write", action="store_true", help="put the figures into docs/performance.md")
    options = parser.parse_args(arguments)
    if min(*options.hosts, options.runs) < 1 or min(options.latency) < 0:
        parser.error("--hosts and --runs start at 1, and --latency at 0")
    resized = any(getattr(options, name) != parser.get_default(name) for name in ("hosts", "latency"))
    if options.write and (resized or set(options.only) not in (set(PARTS), set(whole_runs.PARTS))):
        parser.error(
            "--write replaces every figure, or with --only site inventory pool export those of whole runs, "
            "so it cannot go with other parts, --hosts or --latency"
        )
    options.peers = None
    if not options.no_peers and any(CASES[name].peer for name in options.only if name in CASES):
        options.peers = Path(os.environ.get("GPUOPS_PEERS", "")).absolute()
        if not (options.peers / "bin/ansible-playbook").exists():
            parser.error("GPUOPS_PEERS names no venv with the ansible package. Use make bench, or --no-peers")
    return options


def machine(arguments: list[str], peers: Path | None) -> str:
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpus.read_text()) if cpus.exists() else None
    software = [f"Python {platform.python_version()}", *(f"{it} {version(it)}" for it in ("ansible-core", "pyvmomi"))]
    for manifest in (
        peers.glob("lib/*/site-packages/ansible_collections/community/vmware/MANIFEST.json") if peers else ()
    ):
        software.append(f"community.vmware {json.loads(manifest.read_text())['collection_info']['version']}")
    return (
        f'Measured with `make bench ARGS="{shlex.join(arguments)}"` on {os.cpu_count()} cores of '
        f"{model[1] if model else platform.machine()} under {platform.system()}, with {', '.join(software)}."
    )


def measure(options: argparse.Namespace) -> dict[str, str]:
    found = {}
    if cases := [name for name in CASES if name in options.only]:
        hosts, latencies = sorted(set(options.hosts)), sorted(set(options.latency))
        found.update(
            figures(compare(Settings(cases, hosts, latencies, options.runs, options.peers, options.slow_peers)))
        )
    if "rollout" in options.only:
        found["rollout"] = rollout.measure(options.hosts)
    found.update({name: run() for name, run in whole_runs.PARTS.items() if name in options.only})
    # Last, since they fill this process's memory, which later children would report as theirs.
    if "calculations" in options.only:
        found.update(calculations=calculations.times(), plans=calculations.plans(), room=calculations.room_plans())
    return found


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    found = {}
    if set(options.only) - set(whole_runs.PARTS):
        found["machine"] = machine(arguments, options.peers)
    if set(options.only) & set(whole_runs.PARTS):
        found["machine of whole runs"] = machine(arguments, None)
    try:
        found.update(measure(options))
    except BenchFailed as error:
        progress(str(error))
        return 1
    report = "\n\n".join(f"## {name}\n\n{text}" for name, text in found.items() if text)
    print(f"{report}\n\nTargets missed: {report.count(MISSED)}")
    if options.write:
        PAGE.write_text(with_figures(PAGE.read_text(encoding="utf-8"), found), encoding="utf-8")
    # Wall times swing with the machine's load. CPU times hardly do, so only they can fail a run.
    return int(MISSED in found.get("calculations", ""))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
