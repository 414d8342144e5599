---
- name: Check vSAN
  ansible.builtin.include_role:
    name: gpuops.vsphere.vsan_storage
    tasks_from: preflight
    apply:
      tags: [storage]
  tags: [storage]

# Rendering takes a while, and where vSAN has no work the module's own checks come before the first write.
- name: Check Kubeflow
  when: __gpuops_results.storage.changes | default([]) | length > 0
  tags: [kubeflow]
  block:
    - name: Go through the clusters
      ansible.builtin.include_role:
        name: gpuops.vsphere.kubeflow
        tasks_from: apply

    - name: Stop if something is missing that vSAN would not bring
      ansible.builtin.fail:
        msg: "Nothing was changed. {{ kubeflow_result.obstacles | join(' ') }}"
      when: kubeflow_result.obstacles | length > 0
