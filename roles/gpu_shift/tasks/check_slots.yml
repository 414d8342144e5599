---
# Runs once for each group of growing node pools that share the same hosts.
- name: Ask vCenter whether the hosts have GPU slots for the nodes of {{ __gpu_shift_slot_check.label }}
  gpuops.vsphere.dpp_capacity:
    new_nodes:
      namespace: "{{ __gpu_shift_slot_check.namespace }}"
      node_changes: "{{ __gpu_shift_slot_check.node_changes }}"
  vars:
    __gpuops_options: "{{ __gpu_shift_slot_check.vcenter }}"
  register: __gpu_shift_capacity

- name: Stop or warn if the new nodes do not fit
  vars:
    __gpu_shift_fit: "{{ __gpu_shift_capacity.fit }}"
    __gpu_shift_shortage: >-
      Too few GPU slots are free for cluster {{ __gpu_shift_slot_check.label }}. {{ __gpu_shift_fit.reason }}
      Set gpu_shift_check_slots to warn or skip if the nodes can run elsewhere.
  block:
    - name: Stop if too few GPU slots are free
      ansible.builtin.fail:
        msg: "{{ __gpu_shift_shortage }}"
      when: __gpu_shift_fit.fits is false and __gpu_shift_slot_check.on_shortage == 'fail'

    - name: Warn if the nodes may not fit
      ansible.builtin.debug:
        msg: "{{ __gpu_shift_shortage if __gpu_shift_fit.fits is false else __gpu_shift_fit.reason }}"
      when: __gpu_shift_fit.fits is not true and not __gpuops_preflight | default(false)
