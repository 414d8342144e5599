---
# The caller sets check mode, so this changes nothing.
- name: Check the pools that free GPUs
  ansible.builtin.import_tasks: free_gpus.yml

- name: Check the pools that fill GPUs
  ansible.builtin.import_tasks: fill_gpus.yml
