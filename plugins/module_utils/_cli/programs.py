"""What helm and tanzu have in common as Go programs that talk to Kubernetes."""

from __future__ import annotations

# Python cannot wait for a process for more than 24 days.
LONGEST_WAIT_SECONDS = 2_000_000
# What they print for a fault that may pass by itself.
UNREACHABLE = (
    r"connection refused|connection reset|no such host|i/o timeout|handshake timeout|cluster unreachable|: EOF"
    r"|currently unable to handle the request|Service Unavailable|too many requests"
)
