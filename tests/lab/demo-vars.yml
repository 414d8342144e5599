---
# What the examples leave to a vault and to the site, as the lab needs it.
chart_mirror: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_CHART_REPOSITORY') }}"
kubeflow_mirror: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_KUBEFLOW') }}"
vault_kubeflow_password: lab-kubeflow-password-27c4a1
vault_license_token: lab-licence-token-5f0c2e
vault_registry_password: lab-registry-password-9d41b7
# Tests that run the example must not write where they run. `make demo` names a folder.
gpu_report_dest: null
