---
bugfixes:
  - >-
    Kubernetes modules - an unquoted date in a kubeconfig stays text, so Helm can be given a copy of it, and a value
    that YAML cannot convert is an ``invalid_input`` error.
  - >-
    tkg_standalone_cluster - a failed cluster fails the task in check mode too when ``kubeconfig_dest`` has yet to be
    written. ``wait=false`` still writes the file.
  - gpu_capacity_report - a ``src`` that nests too deeply is an ``invalid_input`` error.
