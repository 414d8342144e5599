"""Fixtures that fail a test which reaches beyond the lab, in this process or in one that it starts."""

from __future__ import annotations

import os
import socket

import pytest

from ansible_collections.gpuops.vsphere.tools.offline import (
    EXEMPTION_VARIABLES,
    LAB_HOSTS,
    PROXY_VARIABLES,
    RefusingProxy,
)

_USERS_PROXY = {name: os.environ[name] for name in PROXY_VARIABLES + EXEMPTION_VARIABLES if name in os.environ}


def online(env):
    """The variables for pip, which needs its index."""
    kept = {name: value for name, value in env.items() if name not in PROXY_VARIABLES + EXEMPTION_VARIABLES}
    return kept | _USERS_PROXY


@pytest.fixture(scope="session", autouse=True)
def refusing_proxy():
    resolve = socket.getaddrinfo

    def resolve_the_lab_only(host, port, *args, **options):
        """For clients that ignore the proxy variables. A name under .invalid is how a test says "no such host"."""
        if host is None or host in LAB_HOSTS:
            return resolve(host, port, *args, **options)
        if not str(host).endswith(".invalid"):
            proxy.refused.append(f"{host}:{port}")
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    with RefusingProxy() as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", resolve_the_lab_only)
        for name, value in proxy.env.items():
            patch.setenv(name, value)
        yield proxy


@pytest.fixture(autouse=True)
def stays_in_the_lab(refusing_proxy):
    yield
    if complaint := refusing_proxy.take_complaint():
        pytest.fail(f"The test {complaint}")
