---
- name: Check vSAN
  ansible.builtin.include_role:
    name: gpuops.vsphere.vsan_storage
    tasks_from: preflight
    apply:
      tags: [storage]
  when: __gpuops_has_storage
  tags: [storage]

# Rendering the manifests is slow. With one cluster and no change to vSAN, the module's own checks are enough.
- name: Check Kubeflow
  when: __gpuops_results.storage.changes | default([]) | length > 0 or kubeflow_clusters | default([], true) | length > 1
  tags: [kubeflow]
  block:
    - name: Check Kubeflow on each cluster
      ansible.builtin.include_role:
        name: gpuops.vsphere.kubeflow
        tasks_from: apply

    - name: Stop if a prerequisite is missing that the vSAN stage does not create
      ansible.builtin.fail:
        msg: "Nothing was changed. {{ kubeflow_result.obstacles | join(' ') }}"
      when: kubeflow_result.obstacles | length > 0
