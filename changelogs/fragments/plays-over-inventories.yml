---
minor_changes:
  - roles - in a play over an inventory, a host no longer reads the variables of every other host.
  - esxi_gpu role - the task files show each module's arguments, and several tasks have new names. Update any
    ``--start-at-task`` or log filter that names one.
