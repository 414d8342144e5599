---
- name: What we assume about Supervisors
  check_mode: true
  environment: "{{ proxy_env }}"
  block:
    - name: List the Supervisors
      gpuops.vsphere.supervisor_info:
        query: "[?state == 'running']"
      register: readonly_supervisor_running

    - name: Look into those that run
      when: readonly_supervisor_running.query_result | length > 0
      block:
        - name: Read the VM classes that have devices, or else the first
          gpuops.vsphere.vm_class_info:
            query: "[?vgpus || directpath_devices] || [:1]"
          register: readonly_supervisor_classes

        - name: Their sizes are read, whichever way vCenter spells the fields
          ansible.builtin.assert:
            that:
              - readonly_supervisor_classes.vm_classes | length > 0
              - readonly_supervisor_classes.vm_classes | rejectattr('memory_mb') == []
              - readonly_supervisor_classes.vm_classes | rejectattr('cpu_count') == []

        - name: Declare each class as it is
          gpuops.vsphere.vm_class_pci:
            name: "{{ item.name }}"
            cpu_count: "{{ item.cpu_count }}"
            memory_mb: "{{ item.memory_mb }}"
            vgpus: "{{ item.vgpus }}"
            directpath_devices: "{{ item.directpath_devices }}"
            check_hosts: skip
          loop: "{{ readonly_supervisor_classes.query_result }}"
          loop_control:
            label: "{{ item.name }}"
          register: readonly_supervisor_declared
          failed_when: readonly_supervisor_declared is failed or readonly_supervisor_declared is changed

        - name: Log in to each Supervisor, and list the clusters of its namespaces
          gpuops.vsphere.tkg_cluster_info:
            supervisor:
              cluster: "{{ item.0.moid }}"
            namespace: "{{ item.1 }}"
            query: "[].{name: name, kind: api_version, ready: ready, waiting_for: waiting_for}"
          loop: "{{ readonly_supervisor_running.query_result | subelements('namespaces') }}"
          loop_control:
            label: "{{ item.1 }}"
          register: readonly_supervisor_clusters

        - name: Compare this with kubectl
          ansible.builtin.debug:
            msg: "{{ readonly_supervisor_clusters.results | default([]) | map(attribute='query_result') | flatten }}"
