"""Options and sources of the module kubeflow, planned for a cluster that does not exist yet."""

from __future__ import annotations

import gzip
import hashlib
import io
import json
import shutil
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput, Unsupported
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow.io import source as _kubeflow_source
from ansible_collections.gpuops.vsphere.tests.lab.kube.kubeflow_tree import PUBLISHED, deployment, write_tree
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

RENDERED = json.dumps({"kind": "List", "items": [deployment("istiod", "default", "gcr.io/istio/pilot:1.26.1")]})
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
def planned(tmp_path):
    (tmp_path / "kubeflow.yaml").write_text(RENDERED)
    return {"kubeconfig": tmp_path / "not-yet", "source": tmp_path / "kubeflow.yaml", "check": True}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"version": 26.03}, "Put it in quotes"),
        ({"version": "latest"}, "not a Kubeflow release"),
        ({"components": ["pipeline"]}, "Did you mean 'pipelines'"),
        ({"components": []}, "selects nothing"),
        ({"user": {"email": "ml"}}, "must be an address"),
        ({"user": {"password": "12341234\n"}}, "Kubeflow publishes"),
        ({"user": {"password": "\ufeff12341234\r\n"}}, "Kubeflow publishes"),
        ({"user": {"password_hash": PUBLISHED["hash"]}}, "Kubeflow publishes"),
        ({"user": {"password": "é" * 37}}, "1 to 72 bytes"),
        ({"user": {"password_hash": "$6$salt$sha512"}}, "must be a bcrypt hash"),
        ({"source": "https://robot:MARKER@127.0.0.1/kf.tgz"}, "must not contain a user name"),
        ({"registry": "robot:MARKER@registry.example.com"}, "must not contain a user name"),
        ({"notebooks": {"memory": 8}}, "such as 8Gi"),
        ({"notebooks": {"images": [{"image": "a/b:1", "cuda_version": 12.1}]}}, "Put it in quotes"),
        ({"expose": {"type": "node_port", "issuer": "self_signed"}}, "needs expose.hostname"),
        (
            {"expose": {"type": "node_port", "certificate": "tls.crt", "private_key": "./tls.key"}},
            "PEM text, not paths",
        ),
        ({"expose": {"hostname": "kubeflow.example.com"}}, "expose needs type"),
        ({"image_overrides": {"mysql": "robot:MARKER@example.com/db"}}, "image_overrides"),
        ({"image_overrides": {"mysql": None}}, "image_overrides"),
        ({"delete_data": True}, "state: absent"),
        ({"checksum": "0" * 64}, "not the checksum"),
    ],
)
def test_a_bad_option_is_named(planned, options, said):
    message = fails("kubeflow", "invalid_input", **{**planned, **options})["msg"]
    assert said in message
    assert "MARKER" not in message


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        (b"", "invalid_input", "contains no Kubernetes object"),
        (b"<html>Please log in</html>", "invalid_input", "Document 1 of"),
        (b"kind: Secret\ndata: {key: MARKER\n", "invalid_input", "not valid YAML, at line 3"),
        (gzip.compress(RENDERED.encode())[:-20], "invalid_input", "damaged or cut short"),
        (ALIASES.encode(), "invalid_input", "times as large"),
        (b"a: 1\n---\n" * 5001, "unsupported", "more than 5,000 objects"),
    ],
    ids=["empty", "page", "broken", "cut", "aliases", "many"],
)
def test_a_bad_file_is_named(planned, content, code, said):
    planned["source"].write_bytes(content)
    message = fails("kubeflow", code, **planned)["msg"]
    assert said in message
    assert "MARKER" not in message


def test_a_url_is_downloaded_and_its_signature_is_never_shown(planned, tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        checksum = f"SHA256:{hashlib.sha256(RENDERED.encode()).hexdigest()}"
        result = succeeds("kubeflow", **{**planned, "source": f"{url}/kubeflow.yaml?MARKER"}, checksum=checksum)
        missing = fails("kubeflow", "not_found", **{**planned, "source": f"{url}/v9.tar.gz?MARKER"})
        server.shutdown()
    assert (result["kubeflow"]["version"], result["kubeflow"]["components"]) == ("v1.10.2", ["istio"])
    assert "MARKER" not in json.dumps([result["kubeflow"], result["diff"], missing["msg"]])


def test_a_withdrawn_image_is_refused_until_it_is_overridden(planned):
    minio = deployment("minio", "default", "gcr.io/ml-pipeline/minio:RELEASE.2019-08-14T20-37-41Z-license-compliance")
    planned["source"].write_text(f"{RENDERED}\n---\n{json.dumps(minio)}")
    for mirror in ({}, {"registry": "mirror.example.com"}):
        message = fails("kubeflow", "unsupported", **planned, **mirror)["msg"]
        assert all(words in message for words in ("gcr.io/ml-pipeline/minio:RELEASE", "image_overrides"))
    result = succeeds("kubeflow", **planned, image_overrides={"gcr.io/ml-pipeline/minio": "example.com/minio:1"})
    assert [row["image"] for row in result["images"]] == ["example.com/minio:1", "gcr.io/istio/pilot:1.26.1"]


@pytest.mark.parametrize("kind", ["gztar", "xztar", "tar", "zip"])
def test_an_archive_unpacks_to_its_tree(tmp_path, kind):
    tree = write_tree(tmp_path / "packed/manifests-1.10.2")
    archive = shutil.make_archive(str(tmp_path / "release"), kind, tree.parent)
    root = _kubeflow_source.fetch(archive, None, tmp_path / "unpacked")
    wanted, found = ({p.relative_to(top): p.read_bytes() for p in top.rglob("*.yaml")} for top in (tree, root))
    assert found == wanted


def test_an_archive_stays_in_its_folder_and_within_the_limits(tmp_path, monkeypatch):
    def unpack(*names, size=1):
        with tarfile.open(tmp_path / "release.tgz", "w:gz") as tar:
            for name in names:
                member = tarfile.TarInfo(name)
                member.size = size
                tar.addfile(member, io.BytesIO(bytes(size)))
        _kubeflow_source.fetch(str(tmp_path / "release.tgz"), None, tmp_path / "unpacked")

    monkeypatch.setattr(_kubeflow_source, "KUBEFLOW_ARCHIVE_BYTES", 100_000)
    monkeypatch.setattr(_kubeflow_source, "MOST_KUBEFLOW_FILES", 2)
    with pytest.raises(InvalidInput, match="outside its own folder"):
        unpack("../escaped")
    assert not (tmp_path / "escaped").exists()
    with pytest.raises(InvalidInput, match=r"Unpacked, .* is larger than"):
        unpack("zeros", size=200_000)
    with pytest.raises(Unsupported, match="more than 2 files"):
        unpack("a", "b", "c")
    with pytest.raises(InvalidInput, match=r"no example/kustomization\.yaml"):
        unpack("README.md")
