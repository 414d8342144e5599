"""How many NVIDIA GPUs an AWS instance type or an Azure VM size has."""

from __future__ import annotations

import re

from .._core.errors import InvalidInput
from .._core.text import quoted_text

# The largest size with one GPU comes after a smaller one with four.
G_SIZES = {"xlarge": 1, "2xlarge": 1, "4xlarge": 1, "8xlarge": 1, "12xlarge": 4, "16xlarge": 1}
AWS_FAMILIES = {
    "g4dn": {**G_SIZES, "metal": 8},
    **{family: {**G_SIZES, "24xlarge": 4, "48xlarge": 8} for family in ("g5", "g6", "g6e")},
    "p3": {"2xlarge": 1, "8xlarge": 4, "16xlarge": 8},
    **{family: {"24xlarge": 8} for family in ("p3dn", "p4d", "p4de")},
    "p5": {"4xlarge": 1, "48xlarge": 8},
    "p5en": {"48xlarge": 8},
}
AZURE_SIZES = {
    **{f"NC{cpus}as_T4_v3": gpus for cpus, gpus in ((4, 1), (8, 1), (16, 1), (64, 4))},
    **{f"NC{6 * gpus}s_v3": gpus for gpus in (1, 2, 4)},
    **{f"NC{24 * gpus}ads_A100_v4": gpus for gpus in (1, 2, 4)},
    "NC40ads_H100_v5": 1,
    "NC80adis_H100_v5": 2,
    **dict.fromkeys(("ND40rs_v2", "ND96asr_v4", "ND96amsr_A100_v4", "ND96isr_H100_v5"), 8),
}
GPUS = {
    "aws": {f"{family}.{size}": gpus for family, sizes in AWS_FAMILIES.items() for size, gpus in sizes.items()},
    "azure": {f"Standard_{size}": gpus for size, gpus in AZURE_SIZES.items()},
}
EXAMPLES = {"aws": "g4dn.xlarge", "azure": "Standard_NC4as_T4_v3"}
SHAPES = {"aws": r"[a-z][-a-z0-9]*\.[-a-z0-9]+", "azure": r"standard_[a-z][-a-z0-9_]*"}
# AWS keeps the letters g and p for GPUs, and Azure the letter N. The rest of each pattern is AMD or FPGA.
WITHOUT_NVIDIA = {
    "aws": r"[^gp].*|g4ad\..*",
    "azure": r"standard_([^n].*|n[gmp].*|nv[0-9]+as_v4|.*_(mi300x|v710)_.*)",
}
ARM_FAMILY = "g5g."


def instance_type(value: object, platform: str, option: str) -> str:
    """The cloud's own spelling, as far as it is known."""
    text = quoted_text(value, option)
    lower = text.lower()
    if not re.fullmatch(SHAPES[platform], lower):
        raise InvalidInput(f"{option}: '{text}' is not an instance type on {platform}, such as {EXAMPLES[platform]}.")
    if lower.startswith(ARM_FAMILY):
        raise InvalidInput(f"{option}: {lower} has Arm processors, and TKG's nodes are amd64. Use g4dn or g5.")
    if platform == "aws":
        return lower
    size = re.sub(r"^[a-z]+", lambda series: series[0].upper(), lower.removeprefix("standard_"))
    known = next((name for name in GPUS[platform] if name.lower() == lower), None)
    return known or (text if re.match("Standard_[A-Z].*[a-z0-9]$", text) else f"Standard_{size}")


def gpu_count(platform: str, name: str | None) -> int | None:
    """None for a type that may have GPUs, but is not in the table."""
    if name is None or platform not in GPUS:
        return None
    if re.fullmatch(WITHOUT_NVIDIA[platform], name.lower()):
        return 0
    return next((gpus for known, gpus in GPUS[platform].items() if known.lower() == name.lower()), None)
