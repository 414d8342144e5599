---
# Shared by every scenario. `make molecule` starts a fresh lab for each, so there is nothing to create or destroy.
prerun: false
dependency:
  enabled: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      display_skipped_hosts: false
      internal_poll_interval: 0.01
scenario:
  test_sequence:
    - prepare
    - converge
    - idempotence
    - verify
