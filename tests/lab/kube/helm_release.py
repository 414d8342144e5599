"""Helm's release records, left as a job that died would leave them."""

from __future__ import annotations

import base64
import gzip
import json
from datetime import datetime, timedelta, timezone

from .api import Api
from .objects import Json, labels_of, manifest

ADDS_A_REVISION = ("failed", "pending-upgrade", "pending-rollback")
REWRITES_THE_LAST = ("failed-install", "pending-install", "uninstalling")


def leave_release(api: Api, status: str, name: str, namespace: str, age_seconds: float) -> None:
    if status not in ADDS_A_REVISION + REWRITES_THE_LAST:
        raise ValueError(f"status is {status!r}; use one of {', '.join(ADDS_A_REVISION + REWRITES_THE_LAST)}")
    records = api.items(f"/api/v1/namespaces/{namespace}/secrets", f"owner=helm,name={name}")
    if not records:
        raise LookupError(f"There is no Helm release {name} in the namespace {namespace}")
    last = max(records, key=lambda record: int(labels_of(record)["version"]))
    release = _unpack(last["data"]["release"])
    moment = datetime.now(timezone.utc) - timedelta(seconds=age_seconds)
    stored = "failed" if status == "failed-install" else status
    release["version"] += status in ADDS_A_REVISION
    description = "context canceled" if stored == "failed" else "Operation underway"
    release["info"].update(status=stored, description=description, last_deployed=moment.isoformat())
    labels = {**labels_of(last), "status": stored, "version": str(release["version"])}
    labels.update({key: str(int(moment.timestamp())) for key in ("createdAt", "modifiedAt") if key in labels})
    record = manifest("v1", "Secret", f"sh.helm.release.v1.{name}.v{release['version']}", namespace, labels)
    api.apply({**record, "type": last["type"], "data": {"release": _pack(release)}})


def _unpack(data: str) -> Json:
    """Helm encodes the record, and the Secret encodes it again."""
    return json.loads(gzip.decompress(base64.b64decode(base64.b64decode(data))))


def _pack(release: Json) -> str:
    return base64.b64encode(base64.b64encode(gzip.compress(json.dumps(release).encode()))).decode()
