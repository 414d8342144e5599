---
# to_list has the clusters of esxi_gpu_clusters, and is empty unless a flat variable such as esxi_gpu_hosts names hosts.
- name: Find out which of the declared clusters the named hosts are in
  gpuops.vsphere.gpu_info:
  vars:
    __gpuops_options: "{{ esxi_gpu_place }}"
  loop: "{{ __esxi_gpu_declarations | map(attribute='to_list') | flatten | unique | list }}"
  loop_control:
    loop_var: esxi_gpu_place
    label: "{{ esxi_gpu_place.cluster }}"
  register: __esxi_gpu_listed

# A job is a set of hosts that share one rollout, with its limit of unavailable hosts and its timeouts.
- name: Group the hosts into rollouts by cluster and limits
  ansible.builtin.set_fact:
    __esxi_gpu_jobs: >-
      {{ __esxi_gpu_declarations | gpuops.vsphere.role_logic('esxi_gpu.jobs', __esxi_gpu_listed.results | default([])) }}

# Ansible prints the loop variable of a module that fails, so this role's loop variables have no private names.
- name: Find the hosts, and any work left by an interrupted run
  gpuops.vsphere.host_rollout_info:
    take_over: "{{ esxi_gpu_rollout.take_over }}"
    timeout: "{{ esxi_gpu_rollout.reboot_timeout }}"
  vars:
    __gpuops_options: "{{ esxi_gpu_rollout.search }}"
  loop: "{{ __esxi_gpu_jobs | map(attribute='rollout') | list }}"
  loop_control:
    loop_var: esxi_gpu_rollout
    label: "{{ esxi_gpu_rollout.label }}"
  register: __esxi_gpu_found

- name: Check that the hosts with overrides exist
  gpuops.vsphere.gpu_info:
    esxi_hostname: "{{ esxi_gpu_rollout.overridden }}"
  vars:
    __gpuops_options: "{{ esxi_gpu_rollout.scope }}"
  loop: "{{ __esxi_gpu_jobs | map(attribute='rollout') | selectattr('overridden') | list }}"
  loop_control:
    loop_var: esxi_gpu_rollout
    label: "{{ esxi_gpu_rollout.overridden | join(', ') }}"

- name: Group the hosts that get the same settings
  ansible.builtin.set_fact:
    __esxi_gpu_groups: >-
      {{ __esxi_gpu_jobs | gpuops.vsphere.role_logic('esxi_gpu.groups', __esxi_gpu_found.results | default([])) }}
    __esxi_gpu_finished: []
