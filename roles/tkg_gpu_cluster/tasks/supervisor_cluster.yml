---
# One cluster on a vSphere Supervisor. __gpuops_options hands its declared options to the module.
# A dry run is check mode or the preflight. In it, the plan stands for the change.
- name: Plan the control plane and the workers of {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.tkg_cluster:
    name: "{{ __tkg_gpu_cluster_current.name }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.cluster }}"
  check_mode: true
  diff: "{{ ansible_diff_mode and __tkg_gpu_cluster_check_mode }}"
  changed_when: __tkg_gpu_cluster_check_mode and __tkg_gpu_cluster_plan.changes | default([]) | length > 0
  register: __tkg_gpu_cluster_plan

- name: Check that new and replaced nodes will get their GPUs
  ansible.builtin.include_tasks: check_slots.yml
  when:
    - __tkg_gpu_cluster_plan.node_changes | length > 0
    - __tkg_gpu_cluster_current.check_slots != 'skip'

- name: Show what changes in {{ __tkg_gpu_cluster_current.name }}
  ansible.builtin.debug:
    msg: "{{ [__tkg_gpu_cluster_plan.api_server] | product(__tkg_gpu_cluster_plan.changes) | map('join', ': ') | list }}"
  when:
    - not __tkg_gpu_cluster_dry_run
    - __tkg_gpu_cluster_plan.changes | length > 0

- name: Apply the plan and wait for {{ __tkg_gpu_cluster_name_and_ready_nodes }}
  gpuops.vsphere.tkg_cluster:
    name: "{{ __tkg_gpu_cluster_current.name }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.cluster }}"
  when:
    - not __tkg_gpu_cluster_dry_run
    - __tkg_gpu_cluster_plan.changes is truthy or __tkg_gpu_cluster_plan.unmet is truthy
      or not __tkg_gpu_cluster_plan.cluster.ready
  register: __tkg_gpu_cluster_applied

- name: Write the kubeconfig file of {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.supervisor_kubeconfig:
    dest: "{{ __tkg_gpu_cluster_current.kubeconfig.dest }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.kubeconfig }}"
  when: __tkg_gpu_cluster_current.kubeconfig is not none
  register: __tkg_gpu_cluster_kubeconfig

- name: Install NVIDIA's operators and validate every GPU node
  ansible.builtin.import_role:
    name: gpuops.vsphere.gpu_operator
    tasks_from: cluster
  vars:
    __gpuops_stack: >-
      {{ __tkg_gpu_cluster_current.stack
      | gpuops.vsphere.role_logic('clusters.with_expected_nodes', __tkg_gpu_cluster_latest.cluster) }}
    __gpuops_stack_dry_run: "{{ __tkg_gpu_cluster_dry_run }}"

- name: Add the cluster to the result
  ansible.builtin.set_fact:
    tkg_gpu_cluster_result: "{{ tkg_gpu_cluster_result | combine(__tkg_gpu_cluster_addition, list_merge='append') }}"
  vars:
    __tkg_gpu_cluster_steps:
      - "{{ __tkg_gpu_cluster_latest }}"
      - "{{ __tkg_gpu_cluster_kubeconfig }}"
      - "{{ __gpuops_stack_result }}"
    __tkg_gpu_cluster_addition:
      changes: "{{ __tkg_gpu_cluster_steps | map(attribute='changes', default=[]) | flatten }}"
      unmet: "{{ __tkg_gpu_cluster_steps | map(attribute='unmet', default=[]) | flatten }}"
      clusters: ["{{ __tkg_gpu_cluster_latest.cluster }}"]
      nodes: "{{ __gpuops_stack_result.nodes }}"
