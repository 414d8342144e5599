"""What each generation of the Supervisor serves."""

from __future__ import annotations

from dataclasses import dataclass

from .releases import PHOTON_3, PHOTON_5, UBUNTU_20, UBUNTU_22, Release

_ONE_UBUNTU = (PHOTON_5, UBUNTU_22)
_CLUSTER_RELEASES = (
    Release("v1.31.4+vmware.1-fips-vkr.3", systems=(PHOTON_5,)),
    Release("v1.32.3+vmware.1-fips-vkr.2", systems=_ONE_UBUNTU),
    Release("v1.33.3+vmware.1-fips-vkr.1"),
    Release("v1.33.6+vmware.1-fips-vkr.2"),
    Release("v1.34.1+vmware.1-vkr.4"),
    Release("v1.35.0+vmware.2-vkr.4", compatible=False),
)
_VSPHERE_8_RELEASES = (
    Release("v1.29.4+vmware.3-fips.1-tkg.1", systems=(PHOTON_5,)),
    Release("v1.30.8+vmware.1-fips-vkr.1", systems=_ONE_UBUNTU),
    Release("v1.31.4+vmware.1-fips-vkr.3", systems=_ONE_UBUNTU),
    Release("v1.32.3+vmware.1-fips-vkr.2", systems=_ONE_UBUNTU),
    Release("v1.33.3+vmware.1-fips-vkr.1", systems=_ONE_UBUNTU),
    Release("v1.34.1+vmware.1-vkr.4", compatible=False),
)
_VSPHERE_7_RELEASES = (
    Release("v1.20.8+vmware.1-tkg.2", systems=(UBUNTU_20,)),
    Release("v1.21.6+vmware.1-tkg.1", systems=(UBUNTU_20,)),
    Release("v1.21.6+vmware.1-tkg.1.b3d708a", systems=(PHOTON_3,)),
    Release("v1.22.9+vmware.1-tkg.1.cc71bc8", systems=(PHOTON_3,)),
    Release("v1.23.8+vmware.3-tkg.1.ubuntu", systems=(UBUNTU_20,)),
    Release("v1.24.9+vmware.1-tkg.4", compatible=False, systems=(UBUNTU_20,)),
)


@dataclass(frozen=True)
class Generation:
    cluster_version: str
    releases: tuple[Release, ...]
    # The version of TanzuKubernetesCluster, where that is served.
    tkc_version: str | None = None

    @property
    def cluster_api(self) -> str:
        return f"cluster.x-k8s.io/{self.cluster_version}"

    @property
    def tanzu_api(self) -> str:
        return f"run.tanzu.vmware.com/{self.tkc_version or 'v1alpha3'}"

    @property
    def is_vsphere_7(self) -> bool:
        return self.tkc_version == "v1alpha2"

    @property
    def policy_quota_api(self) -> str | None:
        """Where it is served, a namespace has no ResourceQuota for its storage policies."""
        return "cns.vmware.com/v1alpha2" if self.cluster_version == "v1beta2" else None

    @property
    def vm_operator_api(self) -> str:
        return f"vmoperator.vmware.com/{'v1alpha1' if self.is_vsphere_7 else 'v1alpha3'}"


GENERATIONS = {
    "v1beta2": Generation("v1beta2", _CLUSTER_RELEASES),
    "v1beta1": Generation("v1beta1", _CLUSTER_RELEASES),
    "v1alpha3": Generation("v1beta1", _VSPHERE_8_RELEASES, "v1alpha3"),
    "v1alpha2": Generation("v1beta1", _VSPHERE_7_RELEASES, "v1alpha2"),
}
