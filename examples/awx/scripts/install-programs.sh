# shellcheck shell=bash
# Installs helm and kustomize into the folder $1, from their makers' releases, and checks them against the published sums.
set -euo pipefail

helm_version=v4.2.0
kustomize_version=v5.8.1
helm_url=${HELM_MIRROR:-https://get.helm.sh}
kustomize_url=${KUSTOMIZE_MIRROR:-https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2F$kustomize_version}

destination=$(realpath "$1")
arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

download() {
    local url=$1 archive=$2 sums=$3
    curl --fail --silent --show-error --location --remote-name-all "$url/$archive" "$url/$sums"
    grep --fixed-strings "$archive" "$sums" | sha256sum --check
    tar --extract --file "$archive"
}

helm_archive=helm-$helm_version-linux-$arch.tar.gz
download "$helm_url" "$helm_archive" "$helm_archive.sha256sum"
download "$kustomize_url" "kustomize_${kustomize_version}_linux_$arch.tar.gz" checksums.txt
install --mode 0755 "linux-$arch/helm" kustomize "$destination"
