"""What runs as `tanzu`: hands its command line and surroundings to the lab's management cluster."""

from __future__ import annotations

import http.client
import json
import os
import sys


def main() -> int:
    port, *arguments = sys.argv[1:]
    connection = http.client.HTTPConnection("127.0.0.1", int(port))
    call = {"arguments": arguments, "environment": dict(os.environ), "folder": os.getcwd(), "pid": os.getpid()}
    connection.request("POST", "/", json.dumps(call))
    answer = json.load(connection.getresponse())
    sys.stdout.write(answer["stdout"])
    sys.stderr.write(answer["stderr"])
    return int(answer["status"])


if __name__ == "__main__":
    sys.exit(main())
