---
# The caller sets check mode, so this changes nothing.
- name: Go through the steps of the real run
  ansible.builtin.import_tasks: apply.yml

# The playbook site then runs verify.yml in place of apply.yml. That cannot reach a standalone cluster.
- name: Record whether every cluster is ready and as declared
  ansible.builtin.set_fact:
    __gpuops_clusters_converged: >-
      {{ not (tkg_gpu_cluster_result.changes or tkg_gpu_cluster_result.unmet)
      and tkg_gpu_cluster_result.clusters | rejectattr('ready') | list == []
      and tkg_gpu_cluster_result.clusters | selectattr('platform', 'defined') | list == [] }}
