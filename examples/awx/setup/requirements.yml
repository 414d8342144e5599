---
# For configure_awx.yml alone. The jobs do not need it.
collections:
  - name: awx.awx
