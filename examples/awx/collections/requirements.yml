---
# Put the tarball that `make dist` builds beside this file, and commit it. Nothing is then downloaded.
# With a private hub, write `name: gpuops.vsphere` instead.
collections:
  - name: collections/gpuops-vsphere-0.3.0.tar.gz
    type: file
