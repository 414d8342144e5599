"""Made-up secrets, and a search that finds them however they were escaped."""

from __future__ import annotations

import base64
import hashlib

# Between them, JSON, URLs, shells and repr() escape all of this. None of them touches the core that follows.
AWKWARD = "q\"'\\ü€&"


def core(name):
    return "mk" + hashlib.sha256(name.encode()).hexdigest()[:22]


def marker(name):
    return AWKWARD + core(name)


def _forms(text):
    """Base64 gives three texts, depending on how many bytes come before."""
    shifted = (encode(b"\0" * shift + text.encode()) for shift in range(3) for encode in _ENCODERS)
    return {text, *(form.decode().rstrip("=")[4:-2] for form in shifted)}


_ENCODERS = (base64.b64encode, base64.urlsafe_b64encode)


def leaks(secrets, places):
    """`secrets` has pairs of a name and a text, and `places` has texts by name. Gives a line for each find."""
    forms = [(name, form) for name, text in secrets for form in _forms(text)]
    return sorted(
        {
            f"{name} in {place}: {text[max(at - 150, 0) : at + 40]!r}"
            for place, text in places.items()
            for name, form in forms
            if (at := text.find(form)) >= 0
        }
    )
