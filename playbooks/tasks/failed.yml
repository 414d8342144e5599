---
- name: Stop, and list what was changed
  gpuops.vsphere.plan_file:
    state: failed
    allow_reboot: "{{ esxi_gpu_allow_reboot | default(false) }}"
  tags: [always]
