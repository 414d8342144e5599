---
- name: Find the hosts
  ansible.builtin.import_tasks: find_hosts.yml

# configure.yml holds the settings and the plan. A real run goes through it twice, first in check mode so that a mistake
# changes nothing. Under --check only the second of the three tasks below runs.
- name: Check the settings and the rollout before changing anything
  ansible.builtin.include_tasks:
    file: configure.yml
    apply:
      check_mode: true
      diff: false
      vars:
        __gpuops_preflight: true
  # The playbook site has run preflight.yml instead.
  when: not (__esxi_gpu_check_mode or __gpuops_in_site | default(false))

- name: Show the settings that a real run would write, and plan the rollout
  ansible.builtin.include_tasks: configure.yml
  when: __esxi_gpu_check_mode

- name: Change the settings
  when: not __esxi_gpu_check_mode
  block:
    - name: Write the settings, and plan the reboots that are still needed
      ansible.builtin.include_tasks: configure.yml
  rescue:
    - name: Stop before any host enters maintenance mode
      ansible.builtin.import_tasks: stop.yml
      vars:
        __esxi_gpu_stopped_at: {}

- name: Show the planned reboots and VM shutdowns
  ansible.builtin.debug:
    msg: "{{ __esxi_gpu_batches | map(attribute='lines') | flatten }}"
  changed_when: __esxi_gpu_check_mode
  when: __esxi_gpu_batches | length > 0

- name: Take the hosts through maintenance mode, one batch at a time
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ [] if __esxi_gpu_check_mode else __esxi_gpu_batches }}"
  loop_control:
    loop_var: __esxi_gpu_batch
    label: "{{ __esxi_gpu_batch.label }}"

- name: Record the result
  ansible.builtin.set_fact:
    esxi_gpu_result: "{{ __esxi_gpu_outcome }}"

- name: Report the hosts that still need a reboot
  ansible.builtin.debug:
    msg: "{{ __esxi_gpu_hosts_left }}"
  when: esxi_gpu_result.pending | length > 0 or esxi_gpu_result.hosts_skipped | length > 0

- name: Stop, because the later stages need the hosts to be rebooted
  ansible.builtin.fail:
    msg: "{{ __esxi_gpu_hosts_left | join(' ') }}"
  when: __gpuops_in_site | default(false) and esxi_gpu_result.pending | length > 0
