"""Follows a page of the manual as its reader would: saves its files, makes its edits and runs its commands.

A `yaml` block that starts with `# name.yml` is saved under that name, and a `diff` block that starts so is applied to
that file. An `sh` block is run, and the `text` block after it holds lines that it must print, in that order. `...`
stands for anything. A command must succeed unless those lines show a failure.
"""

from __future__ import annotations

import re

from ansible_collections.gpuops.vsphere.tests.support.manual import FENCED, ROOT
from ansible_collections.gpuops.vsphere.tests.support.playbooks import playbook_environment, run_to_end
from ansible_collections.gpuops.vsphere.tools.lab import READABLE_OUTPUT

RUNBOOKS = ROOT / "docs/runbooks"
FILE_NAME = re.compile(r"# ([\w./-]+\.yml)\n")
FAILURE = re.compile(r"^fatal: | failed=[1-9]", re.MULTILINE)
OUTSIDE_A_WORD = r"(?!(?<=\w)\w)"


def first_missing_line(shown, output):
    """White space does not count, since Ansible wraps and pads its lines. No line starts or ends inside a word."""
    rest = " ".join(output.split())
    for line in filter(str.strip, shown.splitlines()):
        pieces = (re.escape(" ".join(piece.split())) for piece in line.split("..."))
        if not (found := re.search(OUTSIDE_A_WORD + ".*?".join(pieces) + OUTSIDE_A_WORD, rest)):
            return line
        rest = rest[found.end() :]
    return None


def edited(text, diff):
    """Hunks are separated by `@@`. One that only adds lines goes at the end."""
    for hunk in re.split(r"^@@.*\n", diff, flags=re.MULTILINE):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] or line for line in lines if line[0] != sign) for sign in "+-")
        assert not old or f"\n{text}".count(f"\n{old}") == 1, f"The file must have this once:\n{old}\nIt has:\n{text}"
        text = f"\n{text}".replace(f"\n{old}", f"\n{new}")[1:] if old else text + new
    return text


class Reader:
    def __init__(self, page, folder, env):
        self.text, self.folder = page.read_text(), folder
        self.env = playbook_environment(READABLE_OUTPUT | env)
        self.blocks = list(FENCED.finditer(self.text))

    def follow(self, until=None):
        """Goes on to the heading `until`, or to the end of the page, and returns what the commands printed."""
        end = self.text.index(f"# {until}\n") if until else len(self.text)
        printed = ""
        while self.blocks and self.blocks[0].start() < end:
            kind, body = self.blocks.pop(0).groups()
            assert kind != "text", f"No command comes before this output:\n{body}"
            if kind == "sh":
                has_output = self.blocks and self.blocks[0][1] == "text"
                printed += self._run(body, self.blocks.pop(0)[2] if has_output else "")
            elif named := FILE_NAME.match(body):
                path, content = self.folder / named[1], body[named.end() :]
                path.write_text(edited(path.read_text(), content) if kind == "diff" else content)
            else:
                assert kind != "diff", f"This edit names no file:\n{body}"
        return printed

    def skip_to(self, heading):
        start = self.text.index(f"# {heading}\n")
        self.blocks = [block for block in self.blocks if block.start() > start]

    def _run(self, commands, shown):
        done = run_to_end(["bash", "-e", "-o", "pipefail", "-c", commands], self.env, self.folder)
        as_shown = bool(done.returncode) == bool(FAILURE.search(shown))
        assert as_shown, f"{commands}\nended with exit status {done.returncode}:\n{done.stdout[-8000:]}"
        missing = first_missing_line(shown, done.stdout)
        assert missing is None, f"{commands}\ndid not print: {missing}\n{done.stdout[-8000:]}"
        return done.stdout
