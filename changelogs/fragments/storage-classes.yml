---
bugfixes:
  - >-
    tkg_cluster - on a Supervisor that shows storage policies only as StoragePolicyQuotas, a storage class that is not
    assigned yet is ``unmet`` in check mode, so the preflight accepts one that the same run assigns.
