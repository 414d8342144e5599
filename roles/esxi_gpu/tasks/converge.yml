---
- name: Find the hosts
  ansible.builtin.import_tasks: survey.yml

- name: Check every setting before changing any
  ansible.builtin.include_tasks:
    file: configure.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_rehearsing: true
  when:
    - not (ansible_check_mode or __gpuops_site_rehearses | default(false))

- name: Change the settings
  ansible.builtin.import_tasks: configure.yml

- name: Set the graphics type of GPUs that have just left passthrough
  gpuops.vsphere.gpu_graphics:
  vars:
    __gpuops_options: "{{ __esxi_gpu_call }}"
  loop: "{{ __esxi_gpu_calls.graphics }}"
  loop_control:
    loop_var: __esxi_gpu_call
    label: "{{ __esxi_gpu_call | gpuops.vsphere.role_logic('esxi_gpu.label') }}"
  when: not ansible_check_mode and [__esxi_gpu_passthrough_set] | gpuops.vsphere.role_logic('esxi_gpu.released_a_gpu')
  register: __esxi_gpu_released_gpus_set

# A rehearsal can only guess which hosts will need a reboot, so the check waits for the real answer.
- name: Check that every host that needs a reboot can be emptied, and plan the order
  gpuops.vsphere.host_rollout_info:
  vars:
    __gpuops_options: "{{ __esxi_gpu_plan.options }}"
  loop: >-
    {{ __esxi_gpu_jobs | gpuops.vsphere.role_logic('esxi_gpu.plan_calls', __esxi_gpu_surveys, __esxi_gpu_configured) }}
  loop_control:
    loop_var: __esxi_gpu_plan
    label: "{{ __esxi_gpu_plan.job.label }}"
  register: __esxi_gpu_plans

- name: Show the reboots that a real run would make
  ansible.builtin.debug:
    msg: "{{ __esxi_gpu_batch.changes }}"
  loop: "{{ __esxi_gpu_batches }}"
  loop_control:
    loop_var: __esxi_gpu_batch
    label: "{{ __esxi_gpu_batch.label }}"
  changed_when: true
  when: ansible_check_mode

- name: Take the hosts down batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ __esxi_gpu_batches }}"
  loop_control:
    loop_var: __esxi_gpu_batch
    label: "{{ __esxi_gpu_batch.label }}"
  when: not ansible_check_mode

- name: Note the result
  ansible.builtin.set_fact:
    esxi_gpu_result: >-
      {{ __esxi_gpu_configured | gpuops.vsphere.role_logic('esxi_gpu.result', __esxi_gpu_surveys, __esxi_gpu_plans) }}

- name: Report the hosts that still need a reboot
  ansible.builtin.debug:
    msg: "{{ esxi_gpu_result | gpuops.vsphere.role_logic('site.hosts_left') }}"
  when: esxi_gpu_result.pending | length > 0 or esxi_gpu_result.hosts_skipped | length > 0

- name: Stop, since the later stages need the hosts rebooted
  ansible.builtin.fail:
    msg: "{{ esxi_gpu_result | gpuops.vsphere.role_logic('site.hosts_left') | join(' ') }}"
  when: __gpuops_site_rehearses | default(false) and esxi_gpu_result.pending | length > 0
