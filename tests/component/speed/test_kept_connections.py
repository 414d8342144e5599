"""Reads over REST share a connection."""

from __future__ import annotations

import select
import socket
from contextlib import closing

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.connection import Address, Connection
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io import http
from ansible_collections.gpuops.vsphere.tests.lab.tls import authority
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.server import Server
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.traffic import Reply
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds


@pytest.fixture
def opened(monkeypatch):
    clients, connect = [], http.Https.connect
    monkeypatch.setattr(http.Https, "connect", lambda client: (clients.append(client), connect(client)))
    return clients


@pytest.fixture
def server():
    started = Server(0, lambda incoming: Reply(200, b"{}", "application/json"))
    yield started
    started.stop()


@pytest.fixture
def send(server):
    connection = Connection(Address("127.0.0.1", server.port), "someone", "secret", ca_path=authority().ca_path)
    with closing(http.KeptOpen()) as kept:
        yield lambda **options: http.send(connection, "GET", "/", kept=kept, **options).status


def test_a_task_that_only_reads_connects_once_and_closes(demo, opened):
    succeeds("vm_class_info")
    assert len(demo.requests) >= 3
    assert [client.sock for client in opened] == [None]


def test_a_write_connects_anew(send, opened):
    assert [send(), send(), len(opened)] == [200, 200, 1]
    assert [send(is_write=True), send(), len(opened)] == [200, 200, 2]


def test_one_that_was_idle_for_long_is_not_used_again(send, opened, monkeypatch):
    monkeypatch.setattr(http, "LONGEST_IDLE_SECONDS", 0)
    assert [send(), send(), len(opened), opened[0].sock] == [200, 200, 2, None]


def test_one_that_the_server_closed_costs_no_failed_request(server, send, opened):
    send()
    (theirs,) = server._connections
    socket.socket.shutdown(theirs, socket.SHUT_RDWR)
    select.select([opened[0].sock], [], [], 60)
    assert [send(), len(opened)] == [200, 2]
