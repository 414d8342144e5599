---
# ansible-builder build --tag registry.example.com/gpuops-ee:1
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<2.20
  ansible_runner:
    package_pip: ansible-runner
  # The collection brings its Python libraries along.
  galaxy: collections/requirements.yml
  system:
    - git-core [platform:rpm]
    - gzip [platform:rpm]
    - tar [platform:rpm]

additional_build_files:
  - {src: collections/*.tar.gz, dest: collections}
  - {src: scripts/install-programs.sh, dest: programs}

additional_build_steps:
  append_final:
    # On a closed network, give your mirrors with --build-arg.
    - ARG HELM_MIRROR KUSTOMIZE_MIRROR
    - COPY _build/programs/install-programs.sh /tmp/install-programs.sh
    - RUN bash /tmp/install-programs.sh /usr/local/bin
    - RUN helm version && kustomize version
