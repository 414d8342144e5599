"""What the chart's hook Jobs do. The real ones hold the CRD in their image; the lab's hold it in a variable."""

from __future__ import annotations

import base64
import gzip

import yaml

from .api import Api
from .objects import Json, env_of

CRD_VARIABLE = "LAB_APPLY_CRD"


def packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


def carry_out(api: Api, pod: Json) -> None:
    definition = env_of(pod["spec"]["containers"][0]).get(CRD_VARIABLE)
    if definition:
        text = gzip.decompress(base64.b64decode(definition))
        api.apply(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
