"""Runs in place of the programs that connect by themselves: python programs.py NAME REAL_PATH [ARGUMENT...]."""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

from sitecustomize import LOOPBACK, ask

WITHOUT_CLUSTER = ("version", "show", "template")


def option(arguments: list[str], name: str) -> str | None:
    return arguments[arguments.index(name) + 1] if name in arguments[:-1] else None


def is_for_the_lab(arguments: list[str]) -> bool:
    if any(word.startswith(("--kubeconfig", "--kube-apiserver", "--repo")) for word in arguments):
        return False
    if arguments[0] in WITHOUT_CLUSTER:
        return True
    try:
        (cluster,) = json.loads(Path(os.environ["KUBECONFIG"]).read_text())["clusters"]
        server = urlsplit(cluster["cluster"]["server"])
    except (LookupError, OSError, ValueError):
        return False
    return server.hostname == LOOPBACK and ask(host=server.hostname, port=server.port) == server.port


def main(name: str, real: str, *words: str) -> str | None:
    arguments = list(words)
    if name == "helm" and arguments[:1] == ["pull"] and arguments[1:]:
        if archive := ask(chart=arguments[1], version=option(arguments, "--version")):
            shutil.copy(archive, option(arguments, "--destination") or ".")
            return None
        return "Error: a simulation provides only the charts gpu-operator and network-operator"
    if name == "helm" and real and arguments and is_for_the_lab(arguments):
        os.execv(real, [real, *arguments])
    ask(program=name)
    return f"Error: a simulation does not run {name}, because it could reach a real server"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
