minor_changes:
  - Reads over vCenter's REST API share a connection, instead of opening one each.
bugfixes:
  - gpu_validate, volume_validate - send the removal of a probe again if it did not reach the cluster. The task waited a
    minute and left the pod or claim behind with a warning.
  - gpu_operator, network_operator - say so when Helm installed a release but could not record it, and with ``take_over``
    finish it in the same run.
