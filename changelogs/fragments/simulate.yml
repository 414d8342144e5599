---
minor_changes:
  - export - ``snapshot.json`` is a documented, versioned description of the GPU side of an estate. It holds no secret,
    and with ``gpuops_export_anonymize`` no name or address.
  - In a checkout, ``make simulate SNAPSHOT=file ARGS="..."`` runs any playbook against a copy of an exported estate,
    and says which hosts rebooted, which VMs moved or stopped, and how capacity changed. ``make lab SNAPSHOT=file``
    keeps the copy running.
  - In a checkout, ``make probe`` also writes an anonymous list of the differences between a real vCenter's answers and
    the lab's.
