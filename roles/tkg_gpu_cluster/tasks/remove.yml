---
# For the playbook site: the clusters with state: absent. The loops are over indexes, because Ansible prints
# loop items and a cluster's options contain secrets.
# A dry run also plans the deletions that are not confirmed, so that it can name them.
- name: Delete each cluster on a Supervisor, and wait until it is gone
  gpuops.vsphere.tkg_cluster:
    name: "{{ __tkg_gpu_cluster_retiring.name }}"
    state: absent
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_retiring.deletion }}"
  loop: "{{ range(__tkg_gpu_cluster_absent | length) | list }}"
  loop_control: &each_cluster
    loop_var: tkg_gpu_cluster_position
    label: "{{ __tkg_gpu_cluster_retiring.name }}"
  when:
    - __tkg_gpu_cluster_retiring.platform == 'supervisor'
    - __tkg_gpu_cluster_retiring.is_confirmed or __tkg_gpu_cluster_dry_run
  register: __tkg_gpu_cluster_on_supervisor

- name: Delete each standalone cluster, and wait until it is gone
  gpuops.vsphere.tkg_standalone_cluster:
    name: "{{ __tkg_gpu_cluster_retiring.name }}"
    platform: "{{ __tkg_gpu_cluster_retiring.platform }}"
    state: absent
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_retiring.deletion }}"
  loop: "{{ range(__tkg_gpu_cluster_absent | length) | list }}"
  loop_control: *each_cluster
  when:
    - __tkg_gpu_cluster_retiring.platform != 'supervisor'
    - __tkg_gpu_cluster_retiring.is_confirmed or __tkg_gpu_cluster_dry_run
  register: __tkg_gpu_cluster_standalone

# Collects the changes, the node VMs that leave each namespace, and the confirmations that are still missing.
- name: Record what each deletion removes, and whether it is confirmed
  ansible.builtin.set_fact:
    __gpuops_removal: "{{ __gpuops_removal | combine(__tkg_gpu_cluster_addition, recursive=true, list_merge='append') }}"
  vars:
    __tkg_gpu_cluster_deleted: >-
      {{ (__tkg_gpu_cluster_on_supervisor if __tkg_gpu_cluster_retiring.platform == 'supervisor'
      else __tkg_gpu_cluster_standalone).results[tkg_gpu_cluster_position] }}
    __tkg_gpu_cluster_unconfirmed:
      options: [tkg_gpu_cluster_confirm_delete]
      task: Delete Kubernetes clusters
      reason: >-
        This deletes a cluster with its volumes. Confirm it with
        -e tkg_gpu_cluster_confirm_delete={{ __tkg_gpu_cluster_retiring.path }} (separate several clusters with commas).
    __tkg_gpu_cluster_addition:
      changes: "{{ __tkg_gpu_cluster_deleted.changes }}"
      missing: "{{ [] if __tkg_gpu_cluster_retiring.is_confirmed else [__tkg_gpu_cluster_unconfirmed] }}"
      vms: >-
        {{ {__tkg_gpu_cluster_retiring.namespace: __tkg_gpu_cluster_deleted.nodes_removed}
        if 'nodes_removed' in __tkg_gpu_cluster_deleted else {} }}
  loop: "{{ range(__tkg_gpu_cluster_absent | length) | list }}"
  loop_control: *each_cluster
  when: __tkg_gpu_cluster_deleted.changes | default([]) | length > 0

# Under --check, the plan goes on, and lists this with the other permissions.
- name: Stop if a deletion is not confirmed
  ansible.builtin.fail:
    msg: "{{ __gpuops_removal.missing | map(attribute='reason') | join(' ') }} Nothing was changed."
  when: __gpuops_preflight | default(false) and __gpuops_removal.missing | length > 0
