---
- name: Start the plan file
  gpuops.vsphere.plan_file:
    state: started
    playbook: "{{ __gpuops_playbook }}"
    dest: "{{ gpuops_plan_dest | default('') }}"
  tags: [always]
