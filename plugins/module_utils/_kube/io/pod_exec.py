"""Running a command in a container, over the API server's WebSocket."""

from __future__ import annotations

import json
from collections import defaultdict
from contextlib import closing
from typing import Any
from urllib.parse import urlencode

from ..._core import errors
from ..._core.documents import Json, name_of
from ..._core.io.waiting import Transient
from .client import Kube

try:
    import websocket
    from kubernetes.stream import ws_client
except ImportError:
    # Without the library there is no Kube to call this with.
    pass

SOCKET_SECONDS = 60
STDOUT, STDERR, STATUS = 1, 2, 3


def run_in_pod(kube: Kube, pod: Json, container: str, command: list[str]) -> str:
    """The standard output of a command that exits with 0."""
    query = urlencode({"container": container, "command": command, "stdout": "true", "stderr": "true"}, doseq=True)
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{name_of(pod)}/exec?{query}"
    doing = f"run {command[0]} in pod {name_of(pod)}"
    try:
        output = _session(kube, path, doing)
    except errors.AuthenticationFailed:
        if not kube.renew():
            raise
        output = _session(kube, path, doing)
    try:
        status = json.loads(output[STATUS])
    except ValueError:
        raise Transient(f"Cannot {doing}: the connection closed before the command ended.") from None
    if status.get("status") != "Success":
        said = " ".join((output[STDERR] or output[STDOUT]).decode(errors="replace").split())[-300:]
        raise errors.TaskFailed(f"Cannot {doing}: {status.get('message')}: {said}")
    return output[STDOUT].decode(errors="replace")


def _session(kube: Kube, path: str, doing: str) -> dict[int, bytes]:
    configuration = kube.configuration
    headers = {item["key"]: item["value"] for item in configuration.auth_settings().values() if item["value"]}
    headers["sec-websocket-protocol"] = "v4.channel.k8s.io"
    output: dict[int, bytes] = defaultdict(bytes)
    # The library's own stream has no timeout while it connects.
    websocket.setdefaulttimeout(SOCKET_SECONDS)
    connect: Any = ws_client.create_websocket
    try:
        with closing(connect(configuration, "ws" + configuration.host.removeprefix("http") + path, headers)) as socket:
            while not output[STATUS]:
                opcode, data = socket.recv_data()
                if opcode == websocket.ABNF.OPCODE_CLOSE:
                    break
                if data:
                    output[data[0]] += data[1:]
    except (websocket.WebSocketException, OSError) as error:
        status = getattr(error, "status_code", None)
        if status == 401:
            raise errors.AuthenticationFailed(f"Cannot {doing}: the token or certificate was refused.") from None
        if status == 403:
            raise errors.PermissionDenied(
                f"Cannot {doing}: this account lacks the permission to create and get pods/exec in that namespace."
            ) from None
        raise Transient(f"Cannot {doing}: {f'HTTP {status}' if status else error}.") from None
    return output
