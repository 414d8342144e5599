---
__esxi_gpu_inputs:
  vcenter: "{{ __esxi_gpu_checked.vcenter | default(none) }}"
  play_hosts: "{{ ansible_play_hosts_all }}"
  batch: "{{ ansible_play_batch }}"
  limit: "{{ ansible_limit | default(none) }}"
  datacenter: "{{ esxi_gpu_datacenter }}"
  cluster: "{{ esxi_gpu_cluster }}"
  hosts: "{{ esxi_gpu_hosts }}"
  scope: "{{ esxi_gpu_scope }}"
  hostname: "{{ esxi_gpu_hostname }}"
  graphics: "{{ esxi_gpu_graphics }}"
  passthrough: "{{ esxi_gpu_passthrough }}"
  driver: "{{ esxi_gpu_driver }}"
  vgpu_migration: "{{ esxi_gpu_vgpu_migration }}"
  overrides: "{{ esxi_gpu_overrides }}"
  allow_reboot: "{{ esxi_gpu_allow_reboot }}"
  max_unavailable: "{{ esxi_gpu_max_unavailable }}"
  pinned_vms: "{{ esxi_gpu_pinned_vms }}"
  vsan_mode: "{{ esxi_gpu_vsan_mode }}"
  on_unreachable: "{{ esxi_gpu_on_unreachable }}"
  take_over: "{{ esxi_gpu_take_over }}"
  maintenance_timeout: "{{ esxi_gpu_maintenance_timeout }}"
  reboot_timeout: "{{ esxi_gpu_reboot_timeout }}"
__esxi_gpu_jobs: >-
  {{ __esxi_gpu_inputs
  | gpuops.vsphere.role_logic('esxi_gpu.own_jobs', inventory_hostname, hostvars, '__esxi_gpu_declaration') }}
__esxi_gpu_calls: "{{ __esxi_gpu_jobs | gpuops.vsphere.role_logic('esxi_gpu.calls', __esxi_gpu_surveys) }}"
__esxi_gpu_configured:
  - "{{ __esxi_gpu_migration_set }}"
  - "{{ __esxi_gpu_driver_staged }}"
  - "{{ __esxi_gpu_passthrough_set }}"
  - "{{ __esxi_gpu_graphics_set }}"
__esxi_gpu_planning: >-
  {{ __esxi_gpu_jobs | gpuops.vsphere.role_logic('esxi_gpu.plan_calls', __esxi_gpu_surveys, __esxi_gpu_configured) }}
__esxi_gpu_batches: "{{ __esxi_gpu_planning | gpuops.vsphere.role_logic('esxi_gpu.batches', __esxi_gpu_plans) }}"
__esxi_gpu_forecast: >-
  {{ __esxi_gpu_configured
  | gpuops.vsphere.role_logic('esxi_gpu_result.forecast', __esxi_gpu_surveys, __esxi_gpu_plans, __esxi_gpu_batches) }}
__esxi_gpu_done: >-
  {{ __esxi_gpu_configured
  | gpuops.vsphere.role_logic('esxi_gpu_result.done', __esxi_gpu_surveys, __esxi_gpu_plans, __esxi_gpu_finished) }}
# ansible_check_mode follows only --check, which is enough for the playbook site. site_check also sees the keyword.
__esxi_gpu_check_mode: >-
  {{ ansible_check_mode if __gpuops_site_rehearses | default(false) else __esxi_gpu_checked.check_mode }}
