"""Kubeflow's tables and rules, with no cluster."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput, Unsupported
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.gpu_node import GpuNode
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow import images, notebooks, release, sizing
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow.declaration import (
    Wanted,
    declared_record,
    source_version,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow.exposure import exposure_of, with_exposure
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow.installed import Record, parse_record, unready
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow.objects import is_ours, marked
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow.secrets import (
    as_stored,
    published_in,
    values,
    with_own_secrets,
)
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import kubeflow as role

REGISTRY = "registry.example.com:5000/kf"
GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}


def thing(kind, name="x", **body):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "kubeflow"}, **body}


def node(name, *taints, ready="True"):
    status = {
        "allocatable": {"cpu": "3920m", "memory": "16777216Ki"},
        "conditions": [{"type": "Ready", "status": ready}],
    }
    return {"metadata": {"name": name}, "spec": {"taints": list(taints)}, "status": status}


def test_needs_are_added_all_the_way_down():
    login = ("istio", "oauth2_proxy", "dex")
    assert release.with_needs(["kserve"]) == (
        "cert_manager",
        *login,
        "knative",
        "base",
        "profiles",
        "dashboard",
        "kserve",
    )
    assert release.with_needs(["training"]) == ("istio", "base", "training")
    order = list(release.COMPONENTS)
    assert all(order.index(need) < order.index(name) for name in order for need in release.COMPONENTS[name].needs)


def test_each_releases_entries_find_their_component():
    entries = {
        "../common/istio-1-22/istio-install/overlays/oauth2-proxy": "istio",
        "../common/istio/cluster-local-gateway/base": "knative",
        "../common/istio/kubeflow-istio-resources/base": "base",
        "../common/dex/overlays/oauth2-proxy": "dex",
        "../apps/pipeline/upstream/env/cert-manager/platform-agnostic-multi-user": "pipelines",
        "../applications/admission-webhook/upstream/overlays/cert-manager": "notebooks",
        "../applications/trainer/overlays": "training",
        "../contrib/kserve/models-web-app/overlays/kubeflow": "kserve",
        "../applications/model-registry/upstream": "extras",
    }
    assert {entry: release.component_of(entry) for entry in entries} == entries


@pytest.mark.parametrize(
    ("version", "kubernetes", "said"),
    [
        ("v1.10.2", "v1.32.3+vmware.1-fips", None),
        ("v1.11.0", "v1.35.0", None),
        ("v1.10.2", "v1.34.1", "targets Kubernetes 1.32, and the cluster runs 1.34. Releases that target 1.34: 26.03,"),
        ("v1.9.1", "v1.9.0", "1.29 or later"),
        ("26.10", "v1.34.1", "26.10 is not in this collection's table"),
    ],
)
def test_a_release_outside_the_table_is_a_warning(version, kubernetes, said):
    caveat = release.version_caveat(version, kubernetes)
    assert said in caveat if said else caveat is None


def test_the_default_release_is_pinned_and_an_installed_one_is_kept():
    assert declared_record(Wanted(), Record()).version == "26.03.1"
    assert declared_record(Wanted(), Record(version="26.03", components=["istio"])).version == "26.03"
    assert [release.parse_version(typed) for typed in (" V1.9.1", "v26.03")] == ["v1.9.1", "26.03"]
    assert release.archive_url("26.03").endswith("/kubeflow/community-distribution/archive/refs/tags/26.03.tar.gz")
    with pytest.raises(Unsupported, match="too old"):
        declared_record(Wanted(version="v1.8.1"), Record())


def test_an_install_whose_record_is_gone_does_not_get_the_default_release():
    assert declared_record(Wanted(), Record(chosen=["istio"], version="v1.10.2")).version == "v1.10.2"
    with pytest.raises(InvalidInput, match="installed release is not known"):
        declared_record(Wanted(), Record(chosen=["istio"]))


def test_a_source_of_another_release_upgrades_only_when_asked():
    installed = Record(version="v1.10.2", source="/srv/kf", chosen=["istio"], components=["istio"])
    assert source_version(Wanted(), installed, installed, "v1.10.2") == "v1.10.2"
    assert source_version(Wanted(version="26.03"), installed, installed, "26.03") == "26.03"
    assert source_version(Wanted(version="26.03.2"), installed, installed, "26.03.1") == "26.03.2"
    with pytest.raises(InvalidInput, match=r"v1\.10\.2 is installed, but the source contains release 26\.03"):
        source_version(Wanted(), installed, installed, "26.03")
    with pytest.raises(InvalidInput, match=r"version is v1\.9\.1, but"):
        source_version(Wanted(version="v1.9.1"), installed, installed, "26.03")


def test_a_record_holds_no_signature_and_a_newer_one_is_refused():
    record = declared_record(Wanted(source="https://files.example.com/kf.tgz?token=abc"), Record())
    assert (parse_record(record.config_map()), record.source) == (record, "https://files.example.com/kf.tgz")
    with pytest.raises(Unsupported, match="newer version"):
        parse_record({"data": {**record.config_map()["data"], "format": "3"}})


def test_free_capacity_is_what_open_untainted_nodes_have_left():
    def pod(namespace, on):
        containers = [{"resources": {"requests": {"cpu": "1.5", "memory": "1e9"}}}]
        return {"metadata": {"namespace": namespace}, "spec": {"nodeName": on, "containers": containers}}

    nodes = [node("plain"), node("gpu", GPU_TAINT), node("down", ready="False")]
    left = sizing.free_capacity(nodes, [pod("shop", "plain"), pod("kubeflow", "plain"), pod("shop", "gpu")])
    assert left == sizing.FreeCapacity(2420, 16384 - 954, 1)
    assert sizing.shortfall(release.with_needs(["notebooks", "pipelines"]), left) is None
    assert "need 2824m CPU" in sizing.shortfall(release.with_needs(["kserve"]), left)


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("cacheImage", "registry.k8s.io/busybox", "{}/busybox"),
        ("TENSORBOARD_IMAGE", "tensorflow/tensorflow:2.5.1", "{}/tensorflow/tensorflow:2.5.1"),
        ("image", "docker.io/python", "{}/library/python"),
        ("agent", '{"image" : "kserve/agent:v1",}', '{{"image" : "{}/kserve/agent:v1",}}'),
        ("sync.py", 'get("X", "ghcr.io/kubeflow/ui")', 'get("X", "{}/kubeflow/ui")'),
        ("trial", "image: other.example.com:443/a/b:1\n", "image: {}/a/b:1\n"),
        ("image", "registry.example.com:5000/team/own:1", None),
        ("values", '"hub": "docker.io/istio",', '"hub": "{}/istio",'),
        ("values", "hub: images.example.org/mesh\n", "hub: {}/mesh\n"),
        ("HUB", "registry.istio.io/release", "{}/release"),
        ("links", "github: example.org/kubeflow", None),
        ("image", "auto", None),
        ("values", '"image": "proxyv2"', None),
        ("viewer", "image: $VOLUME_VIEWER_IMAGE", None),
        ("logo", "image: https://example.com/logo.png", None),
        ("_example", "image: gcr.io/knative/queue:1", None),
    ],
)
def test_images_move_wherever_they_hide_and_nothing_else_does(key, text, expected):
    moved = images.with_registry([thing("ConfigMap", data={key: text})], REGISTRY)
    assert moved[0]["data"][key] == (expected.format(REGISTRY) if expected else text)
    assert images.with_registry(moved, REGISTRY) == moved


def test_what_is_no_image_is_reported_as_left():
    moved = images.with_registry(
        [thing("ConfigMap", data={"model": "oci://ghcr.io/a/b:1", "t": "gcr.io/{{x}}"})], REGISTRY
    )
    assert images.mentions_left(moved, REGISTRY, ()) == ["ConfigMap x: gcr.io/{{x}}", "ConfigMap x: ghcr.io/a/b:1"]


def test_what_is_left_is_found_on_hosts_that_nobody_listed():
    texts = {
        "flags": "--sidecar=images.example.org/a/b:1",
        "values": "registry: other.example.org/team",
        "script": 'pull("seen.example.org/" + name)',
        "harmless": "app.kubernetes.io/name: x\nurl: https://example.org/a:1\ntaint: nvidia.com/gpu:NoSchedule",
    }
    left = images.mentions_left([thing("ConfigMap", data=texts)], REGISTRY, ["seen.example.org/c:2"])
    assert [line.removeprefix("ConfigMap x: ") for line in left] == [
        "images.example.org/a/b:1",
        "other.example.org/team",
        "seen.example.org/",
    ]


def test_on_a_public_host_only_the_registrys_own_path_is_the_registry():
    assert images.moved("ghcr.io/kubeflow/ui:1", "ghcr.io/team/kf") == "ghcr.io/team/kf/kubeflow/ui:1"
    assert images.moved("ghcr.io/team/kf/kubeflow/ui:1", "ghcr.io/team/kf") == "ghcr.io/team/kf/kubeflow/ui:1"


@pytest.mark.parametrize(
    ("overrides", "image", "expected"),
    [
        ({"mysql": "example.com/db"}, "docker.io/library/mysql:8", "example.com/db:8"),
        ({"mysql": "example.com/db:9"}, "mysql:8", "example.com/db:9"),
        ({"mysql:7": "example.com/db:9"}, "mysql:7.1", "mysql:7.1"),
        ({"ghcr.io/a": "x.io/b", "ghcr.io/a/c": "x.io:443/d"}, "ghcr.io/a/c:1", "x.io:443/d:1"),
        ({"ghcr.io/a/": "x.io/b/"}, "ghcr.io/a/c:1", "x.io/b/c:1"),
        ({"ghcr.io/a": "x.io/b"}, "ghcr.io/ab/c:1", "ghcr.io/ab/c:1"),
        ({"docker.io/istio": "x.io/mesh"}, "registry.istio.io/release/pilot:1", "x.io/mesh/pilot:1"),
        ({"gcr.io/istio-release": "x.io/mesh"}, "gcr.io/istio-release/pilot:1", "x.io/mesh/pilot:1"),
    ],
)
def test_an_override_takes_an_image_a_repository_or_a_path(overrides, image, expected):
    assert images.replacement(image, images.parse_overrides(overrides), follows_istio=True) == expected


@pytest.mark.parametrize(
    ("image", "cuda"),
    [
        ("nvidia/cuda:12.4.1-runtime", "12.4"),
        ("pytorch/pytorch:2.5.1-cuda11.8-cudnn9", "11.8"),
        ("team/torch:2.9-cu130", "13.0"),
        ("quay.io/jupyter/pytorch-notebook:cuda12-2025", "12"),
        ("ghcr.io/kubeflow/jupyter-pytorch-cuda-full:v1.10.0", "12"),
        ("ghcr.io/kubeflow/jupyter-pytorch-cuda-full:v1.11.0", "13.0"),
        ("team/jupyter-cuda:v1.12.0", None),
    ],
)
def test_cuda_is_read_from_an_images_name(image, cuda):
    assert notebooks.cuda_of_image(image) == cuda


def test_the_form_offers_the_gpus_and_reaches_their_nodes():
    declared = notebooks.parse_notebooks(
        {"cpu": "500m", "memory": "8192mi", "images": [{"image": "team/torch:2", "cuda_version": "12.8"}]}
    )
    config = notebooks.with_defaults({}, declared, ["nvidia.com/mig-1g.5gb"], None, REGISTRY)
    form, image = notebooks.read_form(config, declared, REGISTRY), f"{REGISTRY}/team/torch:2"
    assert (form.cpu_m, form.memory_mib, form.cuda) == (500, 8192, {image: "12.8"})
    assert form.gpu_resources == ("nvidia.com/gpu", "nvidia.com/mig-1g.5gb")
    driver = GpuNode("a", True, True, {}, {}, {"nvidia.com/cuda.driver-version.full": "550.54.14"})
    assert "without its newest features" in notebooks.check_cuda(form, [image], [driver])[0]
    assert "no node reports a GPU driver" in notebooks.check_cuda(form, [image], [])[0]
    nodes = [node("a", GPU_TAINT), node("b", {"key": "team", "effect": "NoSchedule"})]
    [warning] = notebooks.placement_warnings(form, nodes, ["a", "b"])
    assert "GPU node b" in warning


def test_a_sources_own_secret_stays_and_a_published_one_in_an_unknown_place_is_refused():
    own = as_stored(thing("Secret", "mlpipeline-minio-artifact", stringData={"secretkey": "our-s3-key"}))
    published = as_stored(thing("Secret", "katib-mysql-secrets", stringData={"MYSQL_ROOT_PASSWORD": "test"}))
    assert published_in([own, published]) == ["kubeflow/katib-mysql-secrets MYSQL_ROOT_PASSWORD"]
    first, second = (with_own_secrets([own, published], {}) for run in range(2))
    assert (first[0], published_in(first)) == (own, [])
    assert values(first[1]) != values(second[1])
    with pytest.raises(Unsupported, match="Job seed contains"):
        with_own_secrets([thing("Job", "seed", spec={"args": ["--key=minio123"]})], {})


@pytest.mark.parametrize(("redirect", "tls"), [(True, True), (False, False)])
def test_an_open_plain_port_is_safe_only_if_it_redirects(redirect, tls):
    selector = {"istio": "ingressgateway"}
    service = thing(
        "Service", spec={"selector": selector, "type": "LoadBalancer", "ports": [{"port": 80}, {"port": 443}]}
    )
    servers = [
        {"port": {"number": 80, "protocol": "HTTP"}, "tls": {"httpsRedirect": redirect}},
        {"port": {"number": 443, "protocol": "HTTPS"}},
    ]
    exposure = exposure_of([service, thing("Gateway", spec={"selector": selector, "servers": servers})], "2001:db8::1")
    assert (exposure.is_unsafe, exposure.url) == (not tls, f"{'https' if tls else 'http'}://[2001:db8::1]/")


@pytest.mark.parametrize(
    ("selector", "opened"),
    [
        ({}, True),
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["istio-ingressgateway"]}]}, True),
        ({"matchLabels": {"app": "istiod"}}, False),
    ],
)
def test_https_is_let_through_only_where_a_policy_isolates_the_gateway(selector, opened):
    policy = {**thing("NetworkPolicy", spec={"podSelector": selector}), "metadata": {"namespace": "istio-system"}}
    objects = [thing("Gateway", "kubeflow-gateway", spec={"servers": []}), policy]
    added = with_exposure(objects, {"type": "load_balancer"}, {})[len(objects) :]
    rules = [item["spec"]["ingress"] for item in added if item["kind"] == "NetworkPolicy"]
    assert rules == ([[{"ports": [{"protocol": "TCP", "port": 8443}]}]] if opened else [])


def test_an_old_pod_does_not_make_a_new_template_ready():
    rolling = thing("Deployment", spec={}, status={"replicas": 2, "updatedReplicas": 1, "readyReplicas": 1})
    done = thing("Deployment", spec={}, status={"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1})
    assert [pair[0] for pair in unready([rolling, done])] == [rolling]


def test_a_copy_of_our_object_is_not_ours():
    ours = marked(thing("ConfigMap"))
    assert is_ours(ours)
    assert not is_ours({**ours, "metadata": {**ours["metadata"], "name": "copy"}})


def test_the_role_refuses_one_cluster_twice():
    items = [{"supervisor": {"namespace": "ml", "workload_cluster": "a", "cluster": name}} for name in (None, "GPU")]
    with pytest.raises(InvalidInput, match="declares 'a' twice"):
        role.calls({"cluster": "GPU", "items": items})


def test_a_plan_lists_the_images_to_copy_and_what_would_stop_it():
    about = {"version": "26.03", "ready": False, "components": ["istio"], "user": None, "registry": "r.io"}
    unmet = [{"kind": "cluster", "name": "a", "message": "No cluster."}]
    done = {"kubeflow": about, "unmet": unmet, "images": [{"source": "gcr.io/p:1", "image": "r.io/p:1"}]}

    def summary(*planned):
        result = role.result({"results": [done]}, [{"name": "a"}], {"storage": {}, "clusters": {"clusters": planned}})
        return role.summary({"kubeflow": result}, check_mode=True)

    assert summary()["lines"][-3:] == [
        "Kubeflow 26.03 on a is planned: istio.",
        "Copy gcr.io/p:1 to r.io/p:1",
        "A real run would stop: a: No cluster.",
    ]
    assert summary({"name": "b", "namespace": "ml", "ready": False})["obstacles"] == ["a: No cluster."]
    assert summary({"name": "a", "namespace": "ml", "ready": False})["obstacles"] == []
