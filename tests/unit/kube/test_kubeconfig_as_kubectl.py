"""Kubeconfigs that kubectl accepts. The provider follows RFC 6749, and the expectations client-go's oidc plugin."""

from __future__ import annotations

import base64
import json
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import GpuopsError, InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.io.kubeconfig import load_access
from ansible_collections.gpuops.vsphere.tests.lab.kube.serving import Server, json_reply
from ansible_collections.gpuops.vsphere.tests.lab.tls import authority
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds


def jwt(seconds_left):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) + seconds_left}).encode()).decode()
    return f"head.{claims.rstrip('=')}.signature"


class Provider:
    """An OIDC provider whose refresh tokens work once, and an empty cluster that takes its ID tokens."""

    def __init__(self):
        self.refreshes, self.requests, self.id_tokens = 0, 0, []
        self.secret, self.takes_header, self.gives_id_token = "", True, True

    def answer(self, request):
        self.requests += 1
        if request.path == "/.well-known/openid-configuration":
            return json_reply(200, {"token_endpoint": f"{self.url}/token"})
        if request.path != "/token":
            return json_reply(200 if request.credential("bearer") in self.id_tokens else 401, {"items": []})
        form = dict(parse_qsl(request.body.decode()))
        in_form = (form.get("client_id"), form.get("client_secret", ""))
        if (request.basic_credentials() if self.takes_header else in_form) != ("kubectl", self.secret):
            return json_reply(401, {"error": "invalid_client"})
        if (form["grant_type"], form["refresh_token"]) != ("refresh_token", f"MARKER-{self.refreshes}"):
            return json_reply(400, {"error": "invalid_grant"})
        self.refreshes += 1
        self.id_tokens += [jwt(3600)] * self.gives_id_token
        tokens = {"id_token": self.id_tokens[-1]} if self.gives_id_token else {}
        return json_reply(200, {**tokens, "refresh_token": f"MARKER-{self.refreshes}"})


@pytest.fixture
def provider():
    provider = Provider()
    server = Server(provider.answer, authority().server_context)
    provider.url = f"https://{server.address}"
    yield provider
    server.stop()


def write(path, cluster=None, user=None, context=None):
    entries = {"cluster": cluster, "user": user, "context": context and {"cluster": "a", "user": "a"}}
    names = {"context": context}
    document = {f"{kind}s": [{"name": names.get(kind, "a"), kind: item}] for kind, item in entries.items() if item}
    path.write_text(yaml.safe_dump({**document, "current-context": context or ""}))
    return str(path)


@pytest.fixture
def oidc_file(provider, tmp_path):
    def make(**settings):
        config = {
            "idp-issuer-url": provider.url,
            "idp-certificate-authority": authority().ca_path,
            "client-id": "kubectl",
            "id-token": jwt(-5),
            "refresh-token": "MARKER-0",
            **{key.replace("_", "-"): value for key, value in settings.items()},
        }
        user = {"auth-provider": {"name": "oidc", "config": {key: value for key, value in config.items() if value}}}
        cluster = {"server": provider.url, "certificate-authority": "ca.pem"}
        (tmp_path / "ca.pem").write_text(Path(authority().ca_path).read_text())
        return write(tmp_path / "config", cluster, user, "a")

    return make


def stored(path):
    return yaml.safe_load(Path(path).read_text())["users"][0]["user"]["auth-provider"]["config"]


@pytest.mark.parametrize("secret", ["", "s3cret"])
@pytest.mark.parametrize("takes_header", [True, False])
def test_a_single_use_refresh_token_is_spent_once_and_its_successor_kept(provider, oidc_file, secret, takes_header):
    provider.secret, provider.takes_header = secret, takes_header
    path = Path(oidc_file(client_secret=secret))
    path.chmod(0o640)
    expected = yaml.safe_load(path.read_text())
    for check in (True, False):
        assert "MARKER" not in str(succeeds("gpu_node_info", check=check, kubeconfig=path))
    tokens = {"id-token": provider.id_tokens[0], "refresh-token": "MARKER-1"}
    expected["users"][0]["user"]["auth-provider"]["config"].update(tokens)
    assert (provider.refreshes, yaml.safe_load(path.read_text())) == (1, expected)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_helm_gets_no_refresh_token_to_spend(provider, oidc_file):
    assert load_access([oidc_file(id_token=None)], None).user == {"token": provider.id_tokens[0]}


def test_tasks_that_start_together_share_one_refresh(provider, oidc_file):
    path = oidc_file()
    with ThreadPoolExecutor(4) as pool:
        tokens = set(pool.map(lambda number: load_access([path], None).token, range(4)))
    assert (provider.refreshes, tokens) == (1, set(provider.id_tokens))


def test_the_token_is_kept_in_the_file_that_defines_the_user(provider, oidc_file, tmp_path):
    first, second = write(tmp_path / "first", context="b"), oidc_file()
    before = Path(first).read_text()
    assert load_access([f"{first}:{second}"], None).name == "b"
    assert (Path(first).read_text(), stored(second)["refresh-token"]) == (before, "MARKER-1")


def test_a_new_refresh_token_is_kept_even_without_an_id_token(provider, oidc_file):
    provider.gives_id_token, path = False, oidc_file()
    assert "no ID token" in fails("gpu_node_info", "authentication", kubeconfig=path)["msg"]
    assert stored(path)["refresh-token"] == "MARKER-1"


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"refresh_token": "MARKER-spent"}, "authentication", "invalid_grant"),
        ({"refresh_token": None}, "authentication", "no refresh-token"),
        ({"client_id": None}, "invalid_input", "no client-id"),
        ({"idp_certificate_authority": None}, "connection", "CERTIFICATE_VERIFY_FAILED"),
        ({"idp_certificate_authority_data": "bm8="}, "invalid_input", "provider's CA"),
    ],
)
def test_a_login_that_fails_has_an_error_code_and_leaves_the_file(provider, oidc_file, settings, code, words):
    path = Path(oidc_file(**settings))
    before = path.read_text()
    message = fails("gpu_node_info", code, kubeconfig=path)["msg"]
    assert words in message and "MARKER" not in message
    assert (provider.refreshes, path.read_text()) == (0, before)


def test_a_token_is_not_spent_where_its_successor_cannot_be_kept(provider, oidc_file, monkeypatch):
    path = oidc_file()

    def read_only(self, mode="r", *arguments, **options):
        raise PermissionError(13, "Permission denied")

    # Root may write to a file of any mode.
    with monkeypatch.context() as patch, pytest.raises(GpuopsError, match="Permission denied"):
        patch.setattr(Path, "open", read_only)
        load_access([path], None)
    assert provider.requests == 0


def test_a_list_of_files_is_merged_and_may_hold_empty_and_missing_ones(tmp_path):
    (tmp_path / "empty").touch()
    first = write(tmp_path / "a.yml", {"server": "https://a.invalid"}, context="prod")
    second = write(tmp_path / "b.yml", {"server": "https://b.invalid"}, {"token": "b"}, "test")
    access = load_access([f"{tmp_path / 'empty'}:{first}::{second}:{tmp_path / 'gone'}"], None)
    assert (access.name, access.server, access.token) == ("prod", "https://a.invalid", "b")


def test_a_misspelt_file_does_not_hand_the_choice_of_cluster_to_the_next(tmp_path):
    listed = f"{tmp_path / 'tset.yml'}:{write(tmp_path / 'prod.yml', {'server': 'https://a.invalid'}, None, 'prod')}"
    with pytest.raises(InvalidInput, match=r"tset\.yml"):
        load_access([listed], None)
    assert load_access([listed], "prod").name == "prod"


def test_a_file_whose_own_name_has_a_colon(tmp_path):
    assert load_access([write(tmp_path / "arn:aws:eks", {"server": "https://a.invalid"}, None, "a")], None).name == "a"


def test_a_token_file_outranks_the_token_and_may_end_in_a_newline(tmp_path):
    (tmp_path / "token").write_text("fresh\n")
    path = write(tmp_path / "config", {"server": "https://a.invalid"}, {"token": "old", "tokenFile": "token"}, "a")
    assert load_access([path], None).user == {"token": "fresh"}


def test_a_server_without_a_scheme_is_reached_over_tls(tmp_path):
    assert load_access([write(tmp_path / "config", {"server": "a.invalid:6443"}, None, "a")], None).server == (
        "https://a.invalid:6443"
    )


def test_a_context_that_impersonates_does_not_act_with_the_users_own_rights(provider, tmp_path):
    path = write(tmp_path / "config", {"server": provider.url}, {"token": "admin", "as": "viewer"}, "a")
    assert "impersonates 'viewer'" in fails("gpu_node_info", "unsupported", kubeconfig=path)["msg"]
    assert provider.requests == 0
