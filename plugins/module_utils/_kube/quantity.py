"""Kubernetes' quantities, such as 500m, 4Ki and 1e3. Pure code may not import the client's parser."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from .._core.errors import InvalidInput

QUANTITY = re.compile(
    r"(?P<number>[-+]?(?:[0-9]{1,99}(?:\.[0-9]{0,99})?|\.[0-9]{1,99}))"
    r"(?:[eE](?P<exponent>[-+]?[0-9]{1,9})|(?P<suffix>[numkMGTPE]|[KMGTPE]i))?"
)
FACTORS = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{suffix}i": Fraction(1024) ** power for power, suffix in enumerate("KMGTPE", 1)},
}
# The API server stores 1e999 as it is. No resource comes near this bound, and a float holds it.
LARGEST_EXPONENT = 99


def quantity(text: object) -> float:
    return float(_exact(text))


def whole_quantity(text: object) -> int:
    """Rounded up, as the scheduler counts."""
    return math.ceil(_exact(text))


def _exact(text: object) -> Fraction:
    match = QUANTITY.fullmatch(str(text).strip())
    if not match:
        raise InvalidInput(f"'{text}' is not a Kubernetes quantity, such as 500m, 2 or 8Gi.")
    exponent = max(min(int(match["exponent"] or 0), LARGEST_EXPONENT), -LARGEST_EXPONENT)
    return Fraction(match["number"]) * Fraction(10) ** exponent * FACTORS[match["suffix"] or ""]
