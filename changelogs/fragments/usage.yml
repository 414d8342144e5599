---
minor_changes:
  - >-
    gpu_capacity_report, gpu_report - every format shows who holds the GPUs, the VMs that are powered off and would
    claim one, and which GPUs are allocated but idle. The options are ``group_by``, ``attribute``, ``load_hours`` and
    ``idle_percent``. The JSON file keeps its format version, and files of earlier releases still open.
  - >-
    gpu_capacity_report, gpu_report - the format ``csv`` also writes ``<name>-usage.csv`` and ``<name>-gpus.csv``. A job
    that imports every CSV file of the folder should name ``<name>.csv`` instead.
  - >-
    gpu_capacity_report - while GPUs work, their load rewrites the files in most runs. The module then returns
    ``only_load_changed``, and the role ``gpu_report`` reports no change. With ``load_hours=0``, no load is read.
  - gpu_capacity_report - a GPU that no VM holds is called free. Idle now means allocated and without load.
bugfixes:
  - >-
    gpu_capacity_report, gpu_audit - on vSphere 9, one DirectPath Profile no longer hides the GPU models that have none.
  - >-
    gpu_info, gpu_capacity_report - hosts that have different cards, or different numbers of them, are no longer
    reported as drift. Cards of one model in different modes still are.
