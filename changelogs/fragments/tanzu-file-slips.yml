---
bugfixes:
  - >-
    tkg_standalone_cluster - an unquoted ``True`` or ``FALSE`` in ``config_file`` reaches the CLI in lower case, and the
    error for a file that is not valid YAML names a tab or a no-break space in it.
