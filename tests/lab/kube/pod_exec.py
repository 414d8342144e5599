"""A kubelet's side of `exec` over WebSocket. No command reads input, so a session is one reply."""

from __future__ import annotations

import base64
import hashlib
import json
import struct
from urllib.parse import parse_qs

from . import guest_driver
from .machine import Surroundings
from .objects import Json, dig
from .serving import SWITCHING_PROTOCOLS, Reply, Request, text_reply

PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
# From RFC 6455.
HANDSHAKE_SALT = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
BINARY, CLOSE, NORMAL_CLOSURE = 0x82, 0x88, b"\x03\xe8"
STDOUT, STDERR, STATUS = b"\x01", b"\x02", b"\x03"
# Clients have to join an output that comes in several frames.
FRAME_BYTES = 512


def answer_exec(request: Request, pod: Json | None, container: str, surroundings: Surroundings) -> Reply:
    offered = [name.strip() for name in request.headers.get("Sec-WebSocket-Protocol", "").split(",")]
    protocol = next((name for name in offered if name in PROTOCOLS), None)
    if protocol is None:
        return text_reply(400, f"The lab's kubelets speak only {' and '.join(PROTOCOLS)} over WebSocket")
    statuses = dig(pod, "status", "containerStatuses", default=[])
    if not any(status["name"] == container and "running" in status["state"] for status in statuses):
        return text_reply(500, f'container not found ("{container}")')
    command = parse_qs(request.target.partition("?")[2]).get("command", [])
    code, output = _run(command, pod, container, surroundings)
    channel, asked = (STDERR, request.query.get("error")) if code else (STDOUT, request.query.get("output"))
    data = output.encode() if asked == "1" else b""
    messages = [STDOUT, *(channel + data[at : at + FRAME_BYTES] for at in range(0, len(data), FRAME_BYTES))]
    messages.append(STATUS + json.dumps(_status(code)).encode())
    digest = hashlib.sha1((request.headers["Sec-WebSocket-Key"] + HANDSHAKE_SALT).encode()).digest()
    headers = [
        ("Upgrade", "websocket"),
        ("Connection", "Upgrade"),
        ("Sec-WebSocket-Accept", base64.b64encode(digest).decode()),
        ("Sec-WebSocket-Protocol", protocol),
    ]
    frames = b"".join(_frame(BINARY, message) for message in messages) + _frame(CLOSE, NORMAL_CLOSURE)
    return Reply(SWITCHING_PROTOCOLS, frames, headers)


def _run(command: list[str], pod: Json, container: str, surroundings: Surroundings) -> tuple[int, str]:
    program, *arguments = command or [""]
    if container != guest_driver.CONTAINER or program not in ("nvidia-smi", "/usr/bin/nvidia-smi"):
        return 127, f'exec: "{program}": executable file not found in $PATH\n'
    if arguments not in (["-q"], ["--query"]):
        return 2, "Invalid combination of input arguments. Please run 'nvidia-smi -h' for help.\n"
    return 0, guest_driver.query(pod, surroundings.nodes[pod["spec"]["nodeName"]], surroundings)


def _status(code: int) -> Json:
    if code == 0:
        return {"metadata": {}, "status": "Success"}
    return {
        "metadata": {},
        "status": "Failure",
        "message": f"command terminated with non-zero exit code: {code}",
        "reason": "NonZeroExitCode",
        "details": {"causes": [{"reason": "ExitCode", "message": str(code)}]},
    }


def _frame(kind: int, payload: bytes) -> bytes:
    length = bytes([len(payload)]) if len(payload) < 126 else struct.pack("!BH", 126, len(payload))
    return bytes([kind]) + length + payload
