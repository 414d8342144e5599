"""Requests to one Kubernetes API server: JSON in, JSON or one of our errors out.

The library takes a second to load, so it is imported on first use: a rollout may never need it.
"""

from __future__ import annotations

import base64
import importlib
import json
import logging
import re
import ssl
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..._core import errors
from ..._core.documents import Json, dig
from ..._core.io.libraries import missing_library
from ..._core.io.trust import with_our_rules
from ..._core.io.waiting import Transient, retrying
from ..kubeconfig import Access

CONNECT_AND_READ_SECONDS = (20, 120)
PAGE_SIZE = 500
FIELD_MANAGER = "gpuops.vsphere"
ANY_TYPE = "application/json, */*"
# With the charset, every version of the library sends the body as it is.
APPLY_TYPE = "application/apply-patch+yaml; charset=utf-8"
PEM_KEYS = ("certificate-authority", "client-certificate", "client-key")
# Admission answers 403 as well, though no right would help. The last three come from a LimitRange or a RuntimeClass.
ADMISSION_REFUSALS = (
    "ValidatingAdmissionPolicy",
    "PodSecurity",
    "quota",
    "being terminated",
    "usage per",
    "ratio per",
    "pod rejected",
)


class Conflict(errors.PreconditionFailed):
    """Someone else wrote the object first."""


class Kube:
    """`connect` gives the credentials, and is asked once more whenever the server stops accepting them."""

    def __init__(self, connect: Callable[[], Access], folder: str) -> None:
        self._connect = connect
        self._folder = folder
        self.access = connect()
        self._client = _dynamic_client(self.access, folder)

    @property
    def configuration(self) -> Any:
        """The library's own settings, for what is no plain request."""
        return self._client.configuration

    def renew(self) -> bool:
        """Whether there are new credentials to try."""
        previous, self.access = self.access, self._connect()
        self._client = _dynamic_client(self.access, self._folder)
        return self.access != previous or "exec" in self.access.user

    def find(self, path: str, query: Mapping[str, object] | None = None, accept: str = ANY_TYPE) -> Json | None:
        try:
            return self._decode(retrying(lambda: self._send("GET", path, query or {}, accept=accept)))
        except errors.NotFound:
            return None

    def items(self, path: str, labels: str | None = None, fields: str | None = None) -> list[Json]:
        """Empty, too, for a kind that the server does not know."""
        found: list[Json] = []
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": PAGE_SIZE}
        while True:
            page = self.find(path, query) or {}
            found += page.get("items") or ()
            query["continue"] = dig(page, "metadata", "continue")
            if not query["continue"]:
                return found

    def readable_items(self, path: str, labels: str | None = None) -> list[Json] | None:
        """None if this user may not list them."""
        try:
            return self.items(path, labels)
        except errors.PermissionDenied:
            return None

    def text(self, path: str, query: Mapping[str, object]) -> str:
        return retrying(lambda: self._send("GET", path, query)).decode(errors="replace")

    def versions(self, group: str) -> list[str]:
        """The served versions of an API group, the preferred one first. Any user may ask."""
        return [item["version"] for item in dig(self.find(f"/apis/{group}"), "versions") or ()]

    def create(self, path: str, body: Json, dry_run: bool = False) -> None:
        self._write("POST", path, body, dry_run)

    def patch(self, path: str, body: Json, dry_run: bool = False) -> None:
        self._write("PATCH", path, body, dry_run)

    def apply(self, path: str, body: Json, dry_run: bool = False) -> Json:
        """Server-side apply, which takes over fields that others set. Gives the object as the server then has it."""
        query = {"fieldManager": FIELD_MANAGER, "force": "true", "dryRun": "All" if dry_run else None}
        return self._decode(retrying(lambda: self._send("PATCH", path, query, _as_yaml(body))))

    def delete(self, path: str, dry_run: bool = False) -> None:
        try:
            retrying(lambda: self._send("DELETE", path, {"dryRun": "All" if dry_run else None}))
        except errors.NotFound:
            return

    def evict(self, pod: Json) -> None:
        """Asks once. The refusal of a disruption budget is Transient."""
        namespace, name, uid = (pod["metadata"][key] for key in ("namespace", "name", "uid"))
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            "deleteOptions": {"preconditions": {"uid": uid}},
        }
        self._send("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", {}, eviction)

    def _write(self, method: str, path: str, body: Json, dry_run: bool) -> None:
        query = {"fieldManager": FIELD_MANAGER, "dryRun": "All" if dry_run else None}
        retrying(lambda: self._send(method, path, query, body))

    def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, object],
        body: Json | bytes | None = None,
        accept: str = ANY_TYPE,
    ) -> bytes:
        import urllib3
        from kubernetes.client.exceptions import ApiException

        is_write = method != "GET" and not query.get("dryRun")
        patch_type = APPLY_TYPE if isinstance(body, bytes) else "application/merge-patch+json"

        def attempt() -> bytes:
            try:
                response = self._client.request(
                    method,
                    path,
                    body=body,
                    query_params=[(key, value) for key, value in query.items() if value is not None],
                    header_params={"Accept": accept},
                    content_type=patch_type if method == "PATCH" else "application/json",
                    serialize=False,
                    _request_timeout=CONNECT_AND_READ_SECONDS,
                )
                return bytes(response.data)
            except ApiException as error:
                if not error.status:
                    raise network_error(error.reason, self.access.server, is_write) from None
                raise refusal(error.status, error.body, f"{method} {self.access.server}{path}", is_write) from None
            except (urllib3.exceptions.HTTPError, OSError) as error:
                raise network_error(error, self.access.server, is_write) from None

        try:
            return attempt()
        except errors.AuthenticationFailed:
            if not self.renew():
                raise
            return attempt()

    def _decode(self, content: bytes) -> Json:
        try:
            document = json.loads(content)
        except ValueError:
            document = None
        if not isinstance(document, dict):
            raise errors.ConnectionFailed(f"{self.access.server} does not answer like a Kubernetes API server.")
        return document


def _as_yaml(body: Json) -> bytes:
    """JSON that is YAML too: that has no surrogate pairs, so an emoji goes unescaped."""
    text = json.dumps(body, ensure_ascii=False)
    return re.sub("[\\x7f-\\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def require_library() -> None:
    try:
        importlib.import_module("kubernetes.dynamic")
    except ImportError:
        raise missing_library("kubernetes") from None


@contextmanager
def kube_session(connect: Callable[[], Access]) -> Iterator[Kube]:
    require_library()
    # The library needs certificates and keys as files.
    with tempfile.TemporaryDirectory(prefix="gpuops-kube-") as folder:
        yield Kube(connect, folder)


def is_accepted(access: Access) -> bool:
    """Whether the server knows these credentials. Every user whom it knows may read /api."""
    with kube_session(lambda: access) as kube:
        try:
            return kube.find("/api") is not None
        except (errors.AuthenticationFailed, errors.PermissionDenied):
            return False


def _dynamic_client(access: Access, folder: str) -> Any:
    import urllib3
    from kubernetes.client import ApiClient, Configuration
    from kubernetes.config.config_exception import ConfigException
    from kubernetes.config.kube_config import KubeConfigLoader
    from kubernetes.dynamic import DynamicClient

    configuration: Any = Configuration()
    loader: Any = KubeConfigLoader
    # The library only logs a failed credential plugin, and would go on without credentials.
    logging.disable(logging.CRITICAL)
    try:
        on_disk = replace(access, cluster=_with_files(access.cluster, folder), user=_with_files(access.user, folder))
        loader(on_disk.kubeconfig(), temp_file_path=folder).load_and_set(configuration)
    except (ConfigException, ValueError, OSError) as error:
        raise errors.InvalidInput(f"Cannot use the kubeconfig context '{access.name}': {error}") from None
    finally:
        logging.disable(logging.NOTSET)
    if "exec" in access.user and not (configuration.api_key or configuration.cert_file):
        command = dig(access.user, "exec", "command")
        raise errors.AuthenticationFailed(
            f"'{command}' gave no credentials for the kubeconfig context '{access.name}'."
        )
    configuration.retries = False
    if access.cluster.get("proxy-url"):
        # As with Helm, no_proxy does not overrule it. An empty list would make the WebSocket client read the variable.
        configuration.proxy, configuration.no_proxy = access.cluster["proxy-url"], "none.invalid"
    elif not access.reads_proxy_variables:
        configuration.no_proxy = "*"
    configuration.ssl_ca_cert = configuration.ssl_ca_cert or ssl.get_default_verify_paths().cafile
    if not configuration.verify_ssl:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    client: Any = ApiClient(configuration)
    if configuration.verify_ssl:
        # urllib3 adds the CA to it. It loads the system's trust only into a context of its own.
        context = with_our_rules(urllib3.util.ssl_.create_urllib3_context())
        if not configuration.ssl_ca_cert:
            context.load_default_certs()
        client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = context
    dynamic_client: Any = DynamicClient
    # The library's own discovery reads every API group and keeps the answer in a shared file. We name our paths.
    return dynamic_client(client, discoverer=lambda client, cache_file: None)


def _with_files(entry: Json, folder: str) -> Json:
    """Left to itself, an older library remembers its files for the whole process, after their folder is gone."""
    result = dict(entry)
    for key in PEM_KEYS:
        data = result.pop(f"{key}-data", None)
        if data:
            descriptor, result[key] = tempfile.mkstemp(dir=folder)
            with open(descriptor, "wb") as file:
                file.write(base64.b64decode(str(data)))
    return result


def network_error(error: object, server: str, is_write: bool) -> errors.GpuopsError:
    import urllib3

    reason = " ".join(str(error).split()) or type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" in reason or "doesn't match" in reason:
        return errors.ConnectionFailed(
            f"The TLS certificate of {server} is not trusted: {reason}. "
            "Give its CA as ca_cert (ca_path for a Supervisor), or set validate_certs to false."
        )
    if "PEM lib" in reason or "KEY_VALUES_MISMATCH" in reason:
        return errors.InvalidInput(f"A certificate or key given for {server} is damaged: {reason}.")
    if is_write and not isinstance(error, urllib3.exceptions.ConnectTimeoutError):
        return errors.OutcomeUnknown(f"{server} did not answer a write, which may have been carried out: {reason}.")
    return Transient(f"Cannot reach {server}: {reason}. Check the address and any proxy.")


def refusal(status: int, body: bytes | str | None, request: str, is_write: bool) -> errors.GpuopsError:
    try:
        detail = str(json.loads(body or "")["message"]).rstrip(".")
    except (ValueError, KeyError, TypeError):
        detail = "no reason given"
    message = f"Kubernetes refused {request} (HTTP {status}): {detail}."
    if status == 401:
        return errors.AuthenticationFailed(f"{message} The token or certificate is wrong or has expired.")
    if "denied the request" in detail:
        # Webhooks choose their own status.
        return errors.InvalidInput(message)
    if status == 403 and not any(sign in detail for sign in ADMISSION_REFUSALS):
        return errors.PermissionDenied(f"{message} Use an account that has this permission.")
    if status == 429 or (status >= 500 and not is_write):
        return Transient(message)
    if status >= 500:
        in_doubt = errors.OutcomeUnknown(f"{message} The write may have been carried out.")
        return errors.TaskFailed(message) if "webhook" in detail else in_doubt
    kinds = {
        400: errors.InvalidInput,
        403: errors.PreconditionFailed,
        404: errors.NotFound,
        409: Conflict,
        422: errors.InvalidInput,
    }
    return kinds.get(status, errors.TaskFailed)(message)
