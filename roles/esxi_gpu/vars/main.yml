---
__esxi_gpu_inputs:
  vcenter: "{{ __esxi_gpu_checked.vcenter | default(none) }}"
  play_hosts: "{{ ansible_play_hosts_all }}"
  batch: "{{ ansible_play_batch }}"
  limit: "{{ ansible_limit | default(none) }}"
  datacenter: "{{ esxi_gpu_datacenter }}"
  cluster: "{{ esxi_gpu_cluster }}"
  clusters: "{{ esxi_gpu_clusters }}"
  hosts: "{{ esxi_gpu_hosts }}"
  scope: "{{ esxi_gpu_scope }}"
  hostname: "{{ esxi_gpu_hostname }}"
  graphics: "{{ esxi_gpu_graphics }}"
  passthrough: "{{ esxi_gpu_passthrough }}"
  driver: "{{ esxi_gpu_driver }}"
  vgpu_migration: "{{ esxi_gpu_vgpu_migration }}"
  overrides: "{{ esxi_gpu_overrides }}"
  allow_reboot: "{{ __gpuops_plans_reboots | default(false) or esxi_gpu_allow_reboot }}"
  max_unavailable: "{{ esxi_gpu_max_unavailable }}"
  pinned_vms: "{{ esxi_gpu_pinned_vms }}"
  drain_nodes: "{{ esxi_gpu_drain_nodes }}"
  drain_timeout: "{{ esxi_gpu_drain_timeout }}"
  before_batch: "{{ esxi_gpu_before_batch }}"
  after_batch: "{{ esxi_gpu_after_batch }}"
  vsan_mode: "{{ esxi_gpu_vsan_mode }}"
  on_unreachable: "{{ esxi_gpu_on_unreachable }}"
  take_over: "{{ esxi_gpu_take_over }}"
  maintenance_timeout: "{{ esxi_gpu_maintenance_timeout }}"
  reboot_timeout: "{{ esxi_gpu_reboot_timeout }}"
# This host's variables, checked. Empty if it is no host to prepare.
__esxi_gpu_declaration: >-
  {{ __esxi_gpu_inputs | gpuops.vsphere.role_logic('esxi_gpu.declaration', inventory_hostname) }}
# Those of all hosts of this vCenter. A host that is alone, as in the playbook site, need not have published its own.
__esxi_gpu_declarations: >-
  {{ [__esxi_gpu_declaration] | select | list if ansible_play_batch | length == 1
  else ansible_play_batch | map('extract', hostvars) | map(attribute='__esxi_gpu_published', default={})
  | select | selectattr('vcenter', 'eq', __esxi_gpu_checked.vcenter) | list }}

# The results of the module calls that configure.yml makes for the settings.
__esxi_gpu_configured: >-
  {{ [__esxi_gpu_migration_set, __esxi_gpu_driver_staged, __esxi_gpu_passthrough_set, __esxi_gpu_graphics_set]
  | map(attribute='results', default=[]) | flatten }}
# The batches that host_rollout_info has planned, each with the lines that describe it.
__esxi_gpu_batches: >-
  {{ __esxi_gpu_plans.results | default([])
  | gpuops.vsphere.role_logic('esxi_gpu_result.batches', __esxi_gpu_configured) }}
# What becomes esxi_gpu_result: the plan in check mode, and otherwise what was done.
__esxi_gpu_outcome: >-
  {{ __esxi_gpu_configured | gpuops.vsphere.role_logic('esxi_gpu_result.outcome',
  __esxi_gpu_found.results | default([]), __esxi_gpu_plans.results | default([]),
  __esxi_gpu_batches if __esxi_gpu_check_mode else __esxi_gpu_finished, __esxi_gpu_stopped_at | default(none)) }}
__esxi_gpu_hosts_left: "{{ esxi_gpu_result | gpuops.vsphere.role_logic('esxi_gpu_result.hosts_left') }}"
# ansible_check_mode follows only --check, which is enough for the playbook site. site_check also sees the keyword.
__esxi_gpu_check_mode: >-
  {{ ansible_check_mode if __gpuops_in_site | default(false) else __esxi_gpu_checked.check_mode }}
