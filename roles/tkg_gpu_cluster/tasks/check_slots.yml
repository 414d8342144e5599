---
# In a dry run, the clusters before this one have not taken their slots, so their nodes are counted too.
- name: Ask vCenter whether the hosts have GPU slots for the nodes of {{ __tkg_gpu_cluster_current.name }}
  gpuops.vsphere.dpp_capacity:
    new_nodes:
      namespace: "{{ __tkg_gpu_cluster_current.namespace }}"
      node_changes: >-
        {{ __tkg_gpu_cluster_earlier_nodes.get(__tkg_gpu_cluster_current.place, []) + __tkg_gpu_cluster_plan.node_changes }}
      planned_vm_classes: "{{ gpu_vm_class_result.vm_classes | default([]) if __tkg_gpu_cluster_dry_run else [] }}"
      planned_namespaces: "{{ gpu_namespace_result.namespaces | default([]) if __tkg_gpu_cluster_dry_run else [] }}"
  vars:
    __gpuops_options: "{{ __tkg_gpu_cluster_current.vcenter }}"
  when: __tkg_gpu_cluster_starting_pools | length > 0
  register: __tkg_gpu_cluster_capacity

- name: Stop if GPU nodes would run an OS for which NVIDIA has no driver
  ansible.builtin.fail:
    msg: >-
      Pool {{ tkg_gpu_cluster_pool.pool }} of cluster {{ __tkg_gpu_cluster_current.name }} has the GPU class
      {{ tkg_gpu_cluster_pool.vm_class }}, but its nodes would run {{ tkg_gpu_cluster_pool.os | capitalize }},
      for which NVIDIA has no driver. Set gpu: true on the pool, which selects Ubuntu.
  loop: "{{ __tkg_gpu_cluster_starting_pools | selectattr('os') | rejectattr('os', '==', 'ubuntu') | list }}"
  loop_control:
    loop_var: tkg_gpu_cluster_pool
    label: "{{ tkg_gpu_cluster_pool.pool }}"
  when:
    - tkg_gpu_cluster_pool.vm_class in __tkg_gpu_cluster_capacity.fit.gpu_classes
    - __tkg_gpu_cluster_current.stack.validation is not none

- name: Check the free slots, unless the esxi_gpu role has yet to prepare the hosts
  when:
    - __tkg_gpu_cluster_capacity is not skipped
    - not (__tkg_gpu_cluster_dry_run and __tkg_gpu_cluster_hosts_will_change)
  vars:
    __tkg_gpu_cluster_fit: "{{ __tkg_gpu_cluster_capacity.fit }}"
    __tkg_gpu_cluster_shortage: >-
      Too few GPU slots are free for cluster {{ __tkg_gpu_cluster_current.name }}. {{ __tkg_gpu_cluster_fit.reason }}
      Set tkg_gpu_cluster_check_slots to warn or skip if the nodes can run elsewhere.
  block:
    - name: Stop if too few GPU slots are free
      ansible.builtin.fail:
        msg: "{{ __tkg_gpu_cluster_shortage }}"
      when: __tkg_gpu_cluster_fit.fits is false and __tkg_gpu_cluster_current.check_slots == 'fail'

    - name: Warn if the nodes may not fit
      ansible.builtin.debug:
        msg: "{{ __tkg_gpu_cluster_shortage if __tkg_gpu_cluster_fit.fits is false else __tkg_gpu_cluster_fit.reason }}"
      when: __tkg_gpu_cluster_fit.fits is not true and not __gpuops_preflight | default(false)

- name: Remember the planned nodes for the next cluster on the same hosts
  ansible.builtin.set_fact:
    __tkg_gpu_cluster_earlier_nodes: >-
      {{ __tkg_gpu_cluster_earlier_nodes
      | combine({__tkg_gpu_cluster_current.place: __tkg_gpu_cluster_plan.node_changes}, list_merge='append') }}
  when: __tkg_gpu_cluster_dry_run
