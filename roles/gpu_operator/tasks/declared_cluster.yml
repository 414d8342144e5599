---
- name: Install NVIDIA's operators and validate the GPU nodes
  ansible.builtin.import_tasks: cluster.yml

- name: Add the cluster to the result
  ansible.builtin.set_fact:
    gpu_operator_result: "{{ gpu_operator_result | combine(__gpuops_stack_result, list_merge='append') }}"

- name: Show what changes in {{ __gpuops_stack.name }}
  ansible.builtin.debug:
    msg: >-
      {{ [__gpuops_stack.name ~ ' (' ~ (__gpuops_stack_result.clusters[0].api_server or 'not created yet') ~ ')']
      | product(__gpuops_stack_result.changes or ['nothing to change']) | map('join', ': ') | list }}
