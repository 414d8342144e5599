---
- name: Report the failure and the changes made so far
  gpuops.vsphere.plan_file:
    state: failed
    allow_reboot: "{{ esxi_gpu_allow_reboot | default(false) }}"
  tags: [always]
