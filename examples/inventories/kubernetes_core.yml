---
# Logs in to a VKS cluster with the vCenter account, and hands the login to kubernetes.core.
# kubernetes.core lets K8S_AUTH_HOST and K8S_AUTH_API_KEY override a kubeconfig, so leave those unset.
#
#   ansible-playbook -i static kubernetes_core.yml
- name: Use a VKS cluster from kubernetes.core
  hosts: localhost
  gather_facts: false
  vars:
    # For a localhost that the inventory lists, other collections would get the system's Python.
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  tasks:
    - name: Make a private folder
      ansible.builtin.tempfile:
        state: directory
      register: private
      changed_when: false

    - name: Work in the cluster
      block:
        - name: Write a kubeconfig
          gpuops.vsphere.supervisor_kubeconfig:
            namespace: ml
            workload_cluster: training
            dest: "{{ private.path }}/kubeconfig"
          register: login
          changed_when: false

        - name: Make a namespace for the team
          kubernetes.core.k8s:
            kubeconfig: "{{ login.dest }}"
            kind: Namespace
            name: experiments
      always:
        - name: Remove the login
          ansible.builtin.file:
            path: "{{ private.path }}"
            state: absent
          changed_when: false
