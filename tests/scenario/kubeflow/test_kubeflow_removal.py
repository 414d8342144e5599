"""What the module kubeflow keeps when it removes, and what it leaves to others."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.kube.kubeflow_tree import claim, crd, deployment, profile
from ansible_collections.gpuops.vsphere.tests.lab.kube.objects import manifest
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support.kubeflow import (
    CRDS,
    PROFILES,
    deployments,
    names,
    refused,
    secrets,
    settles,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

CLAIMS, NAMESPACES = "/api/v1/persistentvolumeclaims", "/api/v1/namespaces"
SYSTEM = {"default", "kube-node-lease", "kube-public", "kube-system"}


def add_workspace(api, name):
    """As the profile controller leaves one."""
    declared = profile(name, f"{name}@example.com")
    declared["metadata"]["finalizers"] = ["profile-finalizer"]
    api.create(PROFILES, declared)
    owner = {"apiVersion": "kubeflow.org/v1beta1", "kind": "Profile", "name": name}
    namespace = manifest("v1", "Namespace", name)
    namespace["metadata"]["ownerReferences"] = [{**owner, "uid": api.get(f"{PROFILES}/{name}")["metadata"]["uid"]}]
    api.create(NAMESPACES, namespace)
    api.create(f"{NAMESPACES}/{name}/persistentvolumeclaims", claim("thesis", name))
    api.create(f"/apis/kubeflow.org/v1/namespaces/{name}/notebooks", manifest("kubeflow.org/v1", "Notebook", "lab"))


def test_removal_keeps_profiles_and_volumes_until_told_otherwise(plain_cluster, options, connection):
    absent = {**connection, "state": "absent", "wait": False}
    assert not succeeds("kubeflow", **absent)["changed"]
    succeeds("kubeflow", **options, components=["notebooks", "katib"])
    add_workspace(plain_cluster.api, "ada")
    first = secrets(plain_cluster)
    assert "needed by notebooks, katib" in refused(plain_cluster, "precondition", **absent, components="istio")
    message = refused(plain_cluster, "invalid_input", **absent, components="katib", delete_data=True)
    assert "cannot be combined with components" in message

    partly = settles(plain_cluster, **absent, components="katib")
    assert partly["changes"] == ["Kubeflow: remove katib", "Deployment kubeflow/katib-controller: delete"]
    assert partly["kept"] == ["PersistentVolumeClaim kubeflow/katib-mysql", "Secret kubeflow/katib-mysql-secrets"]

    assert settles(plain_cluster, **absent, components="notebooks")["kubeflow"] is None
    assert deployments(plain_cluster) == {}
    assert secrets(plain_cluster) == {"MYSQL_ROOT_PASSWORD": first["MYSQL_ROOT_PASSWORD"]}
    assert names(plain_cluster, CLAIMS) == {"thesis", "katib-mysql"}
    assert names(plain_cluster, PROFILES) == {"ada", "kubeflow-ml-example-com"}
    assert names(plain_cluster, "/apis/kubeflow.org/v1/notebooks") == {"lab"}
    deleted = {request.path.split("/")[-2] for request in plain_cluster.log.writes if request.method == "DELETE"}
    assert not deleted & {"namespaces", "customresourcedefinitions", "profiles", "persistentvolumeclaims"}

    succeeds("kubeflow", **options, components="katib")
    assert secrets(plain_cluster)["MYSQL_ROOT_PASSWORD"] == first["MYSQL_ROOT_PASSWORD"]
    succeeds("kubeflow", **absent)

    purged = settles(plain_cluster, **absent, delete_data=True)
    assert "Profile.kubeflow.org ada: delete, with its data" in purged["disruptions"]
    assert purged["disruptions"] == [line for line in purged["changes"] if line.endswith("with its data")]
    assert partly["disruptions"] == []
    assert (names(plain_cluster, NAMESPACES), names(plain_cluster, CRDS), purged["kept"]) == (SYSTEM, set(), [])
    assert "gpuops-kubeflow" not in names(plain_cluster, "/api/v1/configmaps")


def test_someone_elses_cert_manager_and_namespace_are_used_and_never_removed(plain_cluster, options, connection):
    api = plain_cluster.api
    for namespace in ("cert-manager", "kubeflow"):
        api.create(NAMESPACES, manifest("v1", "Namespace", namespace))
    for definition in (crd("cert-manager.io", "Certificate"), crd("cert-manager.io", "ClusterIssuer", "Cluster")):
        api.create(CRDS, definition)
    theirs = deployment("cert-manager", "cert-manager", "quay.io/jetstack/cert-manager-controller:theirs")
    api.create("/apis/apps/v1/namespaces/cert-manager/deployments", theirs)
    eventually(lambda: "ClusterIssuer" in str(api.get("/apis/cert-manager.io/v1")))

    assert succeeds("kubeflow", **options)["kubeflow"]["reused"] == ["cert_manager"]
    assert not succeeds("kubeflow", **options)["changed"]
    assert names(plain_cluster, "/apis/cert-manager.io/v1/clusterissuers") == {"kubeflow-self-signing-issuer"}
    succeeds("kubeflow", **connection, state="absent", delete_data=True)

    touched = {request.path for request in plain_cluster.log.writes if "cert-manager" in request.path}
    assert touched == {"/apis/cert-manager.io/v1/clusterissuers/kubeflow-self-signing-issuer"}
    assert names(plain_cluster, NAMESPACES) == {*SYSTEM, "cert-manager", "kubeflow"}
    assert deployments(plain_cluster).keys() == {"cert-manager"}


def test_our_cert_manager_stays_while_others_use_it(plain_cluster, options, connection):
    succeeds("kubeflow", **options, components="cert_manager")
    certificates = "/apis/cert-manager.io/v1/namespaces/default/certificates"
    eventually(lambda: "Certificate" in str(plain_cluster.api.get("/apis/cert-manager.io/v1")))
    plain_cluster.api.create(certificates, manifest("cert-manager.io/v1", "Certificate", "shop"))

    result = settles(plain_cluster, **connection, state="absent", delete_data=True)

    (warning,) = [line for line in result["warnings"] if line.startswith("cert-manager is not removed")]
    assert warning.endswith("use it: Certificate.cert-manager.io default/shop.")
    assert (deployments(plain_cluster).keys(), names(plain_cluster, certificates)) == ({"cert-manager"}, {"shop"})


def test_nothing_that_someone_else_installed_is_taken_over(plain_cluster, options, connection):
    api = plain_cluster.api
    api.create(CRDS, crd("kubeflow.org", "Notebook"))
    assert "CustomResourceDefinition notebooks.kubeflow.org" in refused(plain_cluster, "precondition", **options)
    api.create("/apis/apps/v1/namespaces/default/deployments", deployment("istiod-1-26", "default", "istio/pilot:1"))
    assert "an Istio that this module did not install" in refused(plain_cluster, "precondition", **options)
    api.create(NAMESPACES, manifest("v1", "Namespace", "kubeflow"))
    api.create("/apis/apps/v1/namespaces/kubeflow/deployments", deployment("centraldashboard", "kubeflow", "kf/ui:1"))
    assert "has no record of installing" in refused(
        plain_cluster, "precondition", **connection, state="absent", delete_data=True
    )
