---
bugfixes:
  - >-
    supervisor_library - an account without a global permission, which sees no content library, is refused before it
    duplicates the Supervisor's library, and errors about a missing library name that cause.
  - gpu_driver - when vLCM rejects the new image, the error gives its reasons.
  - gpu_vm_pool, vm_gpu, host_maintenance - a start of a VM that DRS has under way is followed instead of sent again.
  - vsan_services - no longer waits for vSAN's health checks, repairs, rebalancing or statistics.
