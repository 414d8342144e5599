---
minor_changes:
  - >-
    vgpu_consolidate - ``make_room_for`` makes the vMotions after which more VMs of a vGPU profile or VM class fit. If
    they cannot fit, it returns ``short_by`` and ``would_help``.
  - dpp_capacity - ``device_groups`` selects vendor device groups, and each row has the key ``device_group``.
  - >-
    tkg_gpu_cluster, gpu_shift - a shortage of slots says whether moving VMs would do. The check counts device groups.
    On vSphere 9 it also logs in to the Supervisor, and respects the namespace's reservations of VM classes.
bugfixes:
  - vgpu_consolidate - a VM with a device group stays on its host.
