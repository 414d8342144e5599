---
- name: Check that the new nodes will get their GPUs
  ansible.builtin.include_tasks: check_slots.yml
  loop: "{{ range(__gpu_shift_scalings.slot_checks | length) | list }}"
  loop_control:
    loop_var: __gpu_shift_check_index
    label: "{{ __gpu_shift_slot_check.label }}"
  when: not __gpu_shift_dry_run

- name: Scale node pools out
  gpuops.vsphere.tkg_cluster:
    name: "{{ __gpuops_options.name }}"
  vars:
    __gpuops_options: "{{ __gpu_shift_scalings.growing[gpu_shift_index].options }}"
  loop: "{{ range(__gpu_shift_scalings.growing | length) | list }}"
  loop_control:
    loop_var: gpu_shift_index
    label: "{{ __gpu_shift_scalings.growing[gpu_shift_index].label }}"
  register: __gpu_shift_scaled_out

# A shift creates nothing, so what a dry run misses would stop the real run after it has freed the GPUs.
- name: Stop if a node pool lacks something, such as its VM class
  ansible.builtin.fail:
    msg: "{{ __gpu_shift_unmet | map(attribute='message') | unique | join(' ') }}"
  vars:
    __gpu_shift_unmet: >-
      {{ (__gpu_shift_scaled_in.results + __gpu_shift_scaled_out.results) | map(attribute='unmet') | flatten }}
  when: __gpu_shift_unmet | length > 0

- name: Start VMs on the capacity that is left
  gpuops.vsphere.gpu_vm_pool:
  vars:
    __gpuops_options: "{{ gpu_shift_pool.options }}"
  loop: "{{ __gpu_shift_chosen.vm_pools }}"
  loop_control:
    loop_var: gpu_shift_pool
    label: "{{ gpu_shift_pool.label }}"
  register: __gpu_shift_filled

# A dry run sees the slots that the nodes would find only if the shift frees none, which is known by now.
- name: In check mode, check that the new nodes would get their GPUs
  ansible.builtin.include_tasks: check_slots.yml
  loop: "{{ range(__gpu_shift_scalings.slot_checks | length) | list }}"
  loop_control:
    loop_var: __gpu_shift_check_index
    label: "{{ __gpu_shift_slot_check.label }}"
  when: __gpu_shift_dry_run and __gpu_shift_frees_nothing
