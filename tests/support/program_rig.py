"""A stand-in for a program on the PATH, which fails chosen calls of the real one. For the fault sweep."""

from __future__ import annotations

import shlex

SCRIPT = """#!/bin/sh
echo "$*" >> {folder}/calls
number=$(wc -l < {folder}/calls)
read -r first last lands message < {folder}/fault
if [ "$number" -lt "$first" ] || [ "$number" -gt "$last" ]; then exec {program} "$@"; fi
if [ "$lands" = True ]; then {program} "$@" > /dev/null 2>&1; fi
echo "Error: $message" >&2
exit 1
"""


class Unreliable:
    def __init__(self, folder, name):
        folder.mkdir()
        self.folder, self.path = folder, folder / name

    def wrap(self, program):
        """Also forgets the calls so far, and any fault."""
        self.path.write_text(SCRIPT.format(folder=shlex.quote(str(self.folder)), program=shlex.quote(str(program))))
        self.path.chmod(0o755)
        (self.folder / "calls").write_text("")
        self.fail(0, "")

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def fail(self, number, message, times=1, lands=False):
        """Calls are counted from 1. With `lands`, the real program runs first."""
        self.first = number
        (self.folder / "fault").write_text(f"{number} {number + times - 1} {lands} {message}\n")

    def recover(self):
        problems = ["the fault never fired"] if len(self.calls) < self.first else []
        self.fail(0, "")
        return problems
