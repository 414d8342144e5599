"""Start the lab, and either keep it running or run one command against it."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import yaml

from .estate.document import read_snapshot
from .estate.network import leave_the_network
from .estate.simulation import USUAL_CLUSTERS, Simulation
from .kube.generations import GENERATIONS
from .kube.programs import ProgramError, missing_programs
from .lab import DEFAULT_VSPHERE, Lab
from .vcenter import DEMO_FLEET
from .vcenter.state import RELEASES

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
COMMAND_GRACE_SECONDS = 10
SHARED_NETWORK = (
    "This system cannot give the simulation a separate network. Python, Helm and other programs that use the proxy "
    "variables reach only the lab. If one of your tasks runs any other program, that program can reach your network."
)


class Stopped(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def parse(arguments: list[str]) -> argparse.Namespace:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--fleet", default=DEMO_FLEET, help="the fleet file (default: the demo fleet)")
    shared.add_argument("--vsphere", default=DEFAULT_VSPHERE, choices=RELEASES, help="default: %(default)s")
    shared.add_argument("--cluster-api", default="v1beta2", choices=GENERATIONS, help="default: %(default)s")
    shared.add_argument("--snapshot", help="simulate this exported snapshot, and ignore the three options above")
    shared.add_argument(
        "--clusters", type=int, default=USUAL_CLUSTERS, help="how many VKS clusters to start (default: %(default)s)"
    )
    half = shared.add_mutually_exclusive_group()
    half.add_argument("--no-kubernetes", action="store_true", help="start the vCenter only")
    half.add_argument("--plain-cluster", action="store_true", help="start a cluster with two vGPU nodes, no Supervisor")
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("serve", parents=[shared], help="print the lab's variables and run until Ctrl-C")
    run = actions.add_parser("run", parents=[shared], help="run a command with the lab's variables")
    run.add_argument("command", nargs="+", help="the command, after --")
    simulate = actions.add_parser("simulate", parents=[shared], help="run ansible-playbook against a snapshot")
    simulate.add_argument("command", nargs="+", help="its arguments, after --")
    options = parser.parse_args(arguments)
    if options.action == "simulate" and not options.snapshot:
        parser.error("simulate needs --snapshot")
    return options


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def make_lab(options: argparse.Namespace) -> Lab | Simulation:
    missing = [] if options.no_kubernetes else missing_programs()
    if missing:
        say(f"Starting only the vSphere half of the lab. Kubernetes needs these on PATH: {', '.join(missing)}.")
    if options.snapshot:
        snapshot = read_snapshot(options.snapshot)
        if options.action != "serve" and not leave_the_network():
            say(SHARED_NETWORK)
        return Simulation(snapshot, not (options.no_kubernetes or missing), max(options.clusters, 0))
    return Lab(
        options.fleet,
        options.vsphere,
        kubernetes=not (options.no_kubernetes or missing),
        cluster_api=options.cluster_api,
        plain_cluster=options.plain_cluster,
    )


def serve(lab: Lab | Simulation) -> int:
    for name, value in lab.env.items():
        print(f"export {name}={shlex.quote(value)}", flush=True)
    try:
        say("The lab is running. Paste the lines above into another shell. Press Ctrl-C here to stop the lab.")
        while True:
            time.sleep(1)
    except Stopped:
        return 0


def run(lab: Lab | Simulation, command: list[str]) -> int:
    try:
        process = subprocess.Popen(command, env={**os.environ, **lab.env})
    except OSError as error:
        say(f"Cannot run {command[0]}: {error.strerror}")
        return 127
    try:
        status = process.wait()
    except Stopped as stop:
        process.send_signal(stop.number)
        try:
            process.wait(COMMAND_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
        raise
    return status if status >= 0 else 128 - status


def ignore_signals() -> None:
    """Nothing may cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def on_signal(number: int, frame: object) -> None:
    ignore_signals()
    raise Stopped(number)


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    for number in STOP_SIGNALS:
        signal.signal(number, on_signal)
    try:
        with ExitStack() as stack:
            try:
                lab = stack.enter_context(make_lab(options))
            except (OSError, LookupError, ValueError, ProgramError, yaml.YAMLError) as error:
                say(f"The lab did not start: {error}")
                return 1
            if isinstance(lab, Simulation):
                stack.callback(lambda: print(lab.summary(), flush=True))
            stack.callback(ignore_signals)
            if options.action == "simulate":
                return run(lab, ["ansible-playbook", *options.command, "-e", json.dumps(lab.variables)])
            return serve(lab) if options.action == "serve" else run(lab, options.command)
    except Stopped as stop:
        return 128 + stop.number


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
