---
- name: Free GPUs
  block:
    - name: Scale node pools in
      gpuops.vsphere.tkg_cluster:
        name: "{{ __gpuops_options.name }}"
      vars:
        __gpuops_options: "{{ __gpu_shift_scalings.shrinking[gpu_shift_index].options }}"
      loop: "{{ range(__gpu_shift_scalings.shrinking | length) | list }}"
      loop_control:
        loop_var: gpu_shift_index
        label: "{{ __gpu_shift_scalings.shrinking[gpu_shift_index].label }}"
      register: __gpu_shift_scaled_in
  # A node that will not drain must not keep the desktops from the GPUs of the VM pools as well.
  always:
    - name: Stop the VMs that exceed the limits of the shift
      gpuops.vsphere.gpu_vm_pool:
      vars:
        __gpuops_options: "{{ gpu_shift_pool.options }}"
      loop: "{{ __gpu_shift_chosen.vm_pool_stops }}"
      loop_control:
        loop_var: gpu_shift_pool
        label: "{{ gpu_shift_pool.label }}"
      register: __gpu_shift_stopped
      # In a dry run nothing stops, so fill_gpus.yml would list the same stops again.
      when: not __gpu_shift_dry_run
