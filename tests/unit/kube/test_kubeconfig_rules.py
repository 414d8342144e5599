from __future__ import annotations

import base64
import json
from dataclasses import replace
from datetime import datetime, timezone

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.kubeconfig import (
    Access,
    can_stand_in,
    expiry_text,
    select_context,
    with_trust,
)

NOW = datetime.fromtimestamp(1_800_000_000, timezone.utc)
SERVER = {"server": "https://supervisor.example.com"}


def login(seconds_left):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": 1_800_000_000 + seconds_left}).encode()).decode().rstrip("=")
    return Access("a", SERVER, {"token": f"head.{claims}.signature"}, "ml@example.com")


@pytest.mark.parametrize(
    ("saved", "is_kept"),
    [
        (login(601), True),
        (login(599), False),
        (replace(login(9000), user={"token": "opaque"}), True),
        (replace(login(9000), user_name="other@example.com"), False),
        (replace(login(9000), namespace="other"), False),
        (with_trust(login(9000), False, None), False),
    ],
)
def test_when_a_saved_login_is_kept(saved, is_kept):
    assert can_stand_in(saved, login(36000), NOW) is is_kept


def test_expiry():
    assert expiry_text(login(0)) == "2027-01-15T08:00:00Z"
    assert expiry_text(Access("a", SERVER, {"token": "not.a.jwt"})) is None


def test_the_task_overrides_the_files_trust_in_both_directions():
    trusting = Access("a", {**SERVER, "certificate-authority": "ca.pem"}, {})
    insecure = with_trust(trusting, False, None)
    assert insecure.cluster == {**SERVER, "insecure-skip-tls-verify": True}
    assert with_trust(insecure, None, None) == insecure
    assert with_trust(insecure, True, None).cluster == SERVER


def test_of_several_files_the_first_wins():
    first, second = login(1), Access("a", {"server": "https://other.example.com"}, {"token": "b"})
    assert select_context([first.kubeconfig(), second.kubeconfig()], None, "files") == first
