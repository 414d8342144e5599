"""The commands and flags of `tanzu cluster`."""

from __future__ import annotations

from dataclasses import dataclass

# A flag that ends in = takes a value.
COMMANDS = {
    "create": "-f/--file= --tkr= -d/--dry-run -n/--namespace= -y/--yes -t/--timeout=",
    "list": "-n/--namespace= -A/--all-namespaces --include-management-cluster -o/--output=",
    "scale": "-w/--worker-machine-count= -c/--controlplane-machine-count= -p/--node-pool-name= -n/--namespace=",
    "delete": "-n/--namespace= -y/--yes",
    "kubeconfig get": "--admin -n/--namespace= --export-file=",
    "node-pool list": "-n/--namespace= -o/--output=",
}
NAME_COUNTS = {"create": (0, 1), "list": (0,)}


class Refusal(Exception):
    """Printed after `Error: `, with exit status 1."""


@dataclass(frozen=True)
class Command:
    verb: str
    name: str | None
    flags: dict[str, str]

    @property
    def is_write(self) -> bool:
        return self.verb in ("create", "scale", "delete") and "dry-run" not in self.flags

    @property
    def namespace(self) -> str:
        return self.flags.get("namespace") or "default"

    def count(self, flag: str) -> int:
        text = self.flags.get(flag, "0")
        if not text.isdigit():
            raise Refusal(f'invalid argument "{text}" for "--{flag}" flag')
        return int(text)


def parse(arguments: list[str]) -> Command:
    verb = next((verb for verb in COMMANDS if arguments[: len(verb.split()) + 1] == ["cluster", *verb.split()]), None)
    if verb is None:
        raise Refusal(f'unknown command "{" ".join(arguments[:2])}" for "tanzu"')
    known = {}
    for flag in COMMANDS[verb].split():
        spellings = flag.rstrip("=").split("/")
        known.update(dict.fromkeys(spellings, (spellings[-1].lstrip("-"), flag.endswith("="))))
    names, flags, words = [], {}, iter(arguments[len(verb.split()) + 1 :])
    for word in words:
        if not word.startswith("-"):
            names.append(word)
            continue
        spelling, equals, value = word.partition("=")
        if spelling not in known:
            raise Refusal(f"unknown flag: {spelling}")
        flag, takes_value = known[spelling]
        if takes_value and not equals and (value := next(words, None)) is None:
            raise Refusal(f"flag needs an argument: {spelling}")
        flags[flag] = value
    if len(names) not in NAME_COUNTS.get(verb, (1,)):
        raise Refusal(f"accepts {NAME_COUNTS.get(verb, (1,))[-1]} arg(s), received {len(names)}")
    return Command(verb, names[0] if names else None, flags)
