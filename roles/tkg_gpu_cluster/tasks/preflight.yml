---
# The caller sets check mode, so this changes nothing.
- name: Run the steps of the real run in check mode
  ansible.builtin.import_tasks: apply.yml

# If so, the site playbook runs verify.yml in place of apply.yml. verify.yml cannot reach a standalone cluster.
- name: Record whether every cluster is ready and as declared
  ansible.builtin.set_fact:
    __gpuops_clusters_converged: >-
      {{ not (tkg_gpu_cluster_result.changes or tkg_gpu_cluster_result.unmet)
      and tkg_gpu_cluster_result.clusters | rejectattr('ready') | list == []
      and tkg_gpu_cluster_result.clusters | selectattr('platform', 'defined') | list == [] }}
