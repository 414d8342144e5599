"""Input as people type it, and the wording that messages share."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from .errors import InvalidInput

DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
# Python refuses to convert a few thousand digits.
ENDLESS_NUMBER = re.compile(r"(?<![0-9])[0-9]{200}")
MOST_DIGITS = 15
TRUE_WORDS = frozenset({"1", "on", "t", "true", "y", "yes"})
FALSE_WORDS = frozenset({"0", "f", "false", "n", "no", "off"})


def quoted_text(value: object, option: str) -> str:
    """Text that YAML must not have read as a number: a PCI address, a version."""
    if isinstance(value, (bool, int, float)):
        raise InvalidInput(f"{option}: YAML read this value as {value!r}, not as text. Put it in quotes.")
    if not isinstance(value, str):
        raise InvalidInput(f"{option} must be text, not {'nothing' if value is None else type(value).__name__}.")
    if not value.strip():
        raise InvalidInput(f"{option} is empty. Give a value or leave the option out.")
    if ENDLESS_NUMBER.search(value):
        raise InvalidInput(f"{option} contains a number that is too long. Check the value.")
    return value.strip()


def one_name(value: object, option: str) -> str:
    """A name. A whole number passes, since 2024 is a fair name and reads the same as text."""
    is_whole_number = isinstance(value, int) and not isinstance(value, bool)
    return quoted_text(str(value) if is_whole_number else value, option)


def optional_name(value: object, option: str) -> str | None:
    return None if value is None else one_name(value, option)


def as_list(value: object) -> list[Any]:
    """A string is one item, whatever commas it holds."""
    return list(value) if isinstance(value, (list, tuple)) else [value]


def name_list(value: object, option: str) -> tuple[str, ...] | None:
    """Names in the order given, repeats kept. None means that the option was left out."""
    return None if value is None else tuple(one_name(item, option) for item in as_list(value))


def selector(value: object, option: str) -> tuple[str, ...] | None:
    """Names that narrow a scope. An empty list must never widen it to everything."""
    names = name_list(value, option)
    if names is None:
        return None
    if not names:
        raise InvalidInput(f"{option} is an empty list, which selects nothing. Name something or leave it out.")
    return tuple(dict.fromkeys(names))


def dns_label(value: object, option: str) -> str:
    name = one_name(value, option)
    if not DNS_LABEL.fullmatch(name):
        raise InvalidInput(
            f"{option}: '{name}' is not a valid name. Use at most 63 lower-case letters, digits and inner hyphens."
        )
    return name


def boolean(value: object, option: str) -> bool:
    word = str(value).strip().lower()
    if word not in TRUE_WORDS | FALSE_WORDS:
        raise InvalidInput(f"{option} must be true or false, not {value!r}.")
    return word in TRUE_WORDS


def whole_number(value: object, option: str, minimum: int = 0, maximum: int | None = None) -> int:
    text = str(value).strip()
    if not re.fullmatch(r"-?[0-9]+", text):
        raise InvalidInput(f"{option} must be a whole number, not {value!r}.")
    if len(text) > MOST_DIGITS:
        raise InvalidInput(f"{option} must be a whole number of at most {MOST_DIGITS} digits.")
    number = int(text)
    if number < minimum or (maximum is not None and number > maximum):
        bounds = f"at least {minimum}" if maximum is None else f"between {minimum} and {maximum}"
        raise InvalidInput(f"{option} must be {bounds}, not {number}.")
    return number


def optional_number(value: object, option: str, minimum: int = 0, maximum: int | None = None) -> int | None:
    return None if value is None else whole_number(value, option, minimum, maximum)


def known_keys(value: object, allowed: Iterable[str], option: str) -> dict[str, Any]:
    """A mapping with no misspelt key."""
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{option} must be a mapping, not {value!r}.")
    names = sorted(allowed)
    for key in value:
        if key not in names:
            raise InvalidInput(f"{option} has no key '{key}'.{near_names(str(key), names)}")
    return dict(value)


def free_text(text: str | None) -> str:
    """A description, such that line ends and the last newline of a YAML block make no difference."""
    return (text or "").replace("\r\n", "\n").strip()


def tidy(name: str) -> str:
    """One spelling for names that look the same: composed accents, single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded(name: str) -> str:
    return tidy(name).casefold()


def natural_key(name: str) -> tuple[list[tuple[str, int]], str]:
    """Sorts esx2 before esx10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]*)", name.casefold())], name


def listing(names: Iterable[str], limit: int = 10) -> str:
    items = list(names)
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def near_names(wanted: str, known: Iterable[str]) -> str:
    """A sentence to append to a miss: the closest names, or else what there is."""
    by_folded = {folded(name): name for name in sorted(set(known), key=natural_key)}
    close = difflib.get_close_matches(folded(wanted), by_folded, n=3)
    if close:
        return " Did you mean " + " or ".join(f"'{by_folded[name]}'" for name in close) + "?"
    return " Known: " + listing(f"'{name}'" for name in by_folded.values()) + "." if by_folded else " There are none."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(digits) for digits in re.findall(r"[0-9]+", version))


def secret_text(value: str | None, option: str) -> str | None:
    """Without the byte order mark that an editor on Windows saves, and that Ansible's file lookup keeps."""
    if value is None:
        return None
    text = value.removeprefix("\ufeff")
    if not text.strip():
        raise InvalidInput(f"{option} is empty. Give a value or leave the option out.")
    if "\0" in text:
        raise InvalidInput(f"{option} is not UTF-8 text. If it comes from a file, save that as UTF-8.")
    return text
