---
- name: Free GPUs
  block:
    - name: Scale node pools in
      gpuops.vsphere.tkg_cluster:
        name: "{{ __gpuops_options.name }}"
      vars:
        __gpuops_options: "{{ __gpu_shift_scalings.shrinking[gpu_shift_index].options }}"
      loop: "{{ __gpu_shift_scalings.shrinking | gpuops.vsphere.role_logic('common.positions') }}"
      loop_control:
        loop_var: gpu_shift_index
        label: "{{ __gpu_shift_scalings.shrinking[gpu_shift_index].label }}"
      register: __gpu_shift_scaled_in
  # A node that will not drain must not keep the desktops from the GPUs of the VM pools as well.
  always:
    - name: Stop the VMs that the shift has no room for
      gpuops.vsphere.gpu_vm_pool:
      vars:
        __gpuops_options: "{{ gpu_shift_pool.options }}"
      loop: "{{ __gpu_shift_calls.vm_pool_stops }}"
      loop_control:
        loop_var: gpu_shift_pool
        label: "{{ gpu_shift_pool.label }}"
      register: __gpu_shift_stopped
      # In check mode nothing stops, so the last pass would list the same stops again.
      when: not __gpu_shift_is_dry

- name: Check that the new nodes get their GPUs
  ansible.builtin.include_tasks: slots.yml
  loop: "{{ __gpu_shift_places | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: __gpu_shift_place_index
    label: "{{ __gpu_shift_place.label }}"
  when: not __gpu_shift_is_dry

- name: Scale node pools out
  gpuops.vsphere.tkg_cluster:
    name: "{{ __gpuops_options.name }}"
  vars:
    __gpuops_options: "{{ __gpu_shift_scalings.growing[gpu_shift_index].options }}"
  loop: "{{ __gpu_shift_scalings.growing | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: gpu_shift_index
    label: "{{ __gpu_shift_scalings.growing[gpu_shift_index].label }}"
  register: __gpu_shift_scaled_out

# A shift creates nothing, so what is missing now would stop it after it has freed the GPUs.
- name: Stop, since a node pool lacks something
  ansible.builtin.fail:
    msg: "{{ __gpu_shift_unmet }}"
  when: __gpu_shift_unmet | length > 0

- name: Fill the room that is left with VMs
  gpuops.vsphere.gpu_vm_pool:
  vars:
    __gpuops_options: "{{ gpu_shift_pool.options }}"
  loop: "{{ __gpu_shift_calls.vm_pools }}"
  loop_control:
    loop_var: gpu_shift_pool
    label: "{{ gpu_shift_pool.label }}"
  register: __gpu_shift_filled

- name: Check that the new nodes would get their GPUs
  ansible.builtin.include_tasks: slots.yml
  loop: "{{ __gpu_shift_places | gpuops.vsphere.role_logic('common.positions') }}"
  loop_control:
    loop_var: __gpu_shift_place_index
    label: "{{ __gpu_shift_place.label }}"
  when:
    - __gpu_shift_is_dry
    - "[__gpu_shift_scaled_in, __gpu_shift_filled] | gpuops.vsphere.role_logic('shift_slots.would_free_nothing')"
