---
- name: Finish the plan file, and fail if a required option is missing
  gpuops.vsphere.plan_file:
    state: finished
    allow_reboot: "{{ esxi_gpu_allow_reboot | default(false) }}"
    missing: "{{ __gpuops_removal.missing | default([]) }}"
  tags: [always]
