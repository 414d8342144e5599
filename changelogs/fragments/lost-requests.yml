minor_changes:
  - Reads over vCenter's REST API share a connection, instead of opening one each.
bugfixes:
  - gpu_validate, volume_validate - send the removal of a probe again if it did not reach the cluster. The task waited a
    minute and left the pod or claim behind with a warning.
  - gpu_operator, network_operator - finish an install that Helm could not record, which left the release pending.
  - gpu_operator, network_operator - try an uninstall again if Helm could not delete an object, and say what to check if
    that lasts.
