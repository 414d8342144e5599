---
- name: Check vSAN
  ansible.builtin.include_role:
    name: gpuops.vsphere.vsan_storage
    tasks_from: rehearse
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
        tasks_from: converge

    - name: Stop, since something is missing that vSAN would not bring
      ansible.builtin.fail:
        msg: "Nothing was changed. {{ __gpuops_obstacles | join(' ') }}"
      vars:
        __gpuops_obstacles: "{{ __gpuops_results | gpuops.vsphere.role_logic('kubeflow.obstacles') }}"
      when: __gpuops_obstacles | length > 0
