---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab's state
      ansible.builtin.uri:
        url: "{{ lookup('ansible.builtin.env', 'GPUOPS_LAB_URL') }}/lab/state"
        ca_path: "{{ lookup('ansible.builtin.env', 'VMWARE_CA_PATH') }}"
        use_proxy: false
      register: lab

    - name: The policies have their rules, ReadWriteMany is set up, and vSAN's other settings are as they were
      ansible.builtin.assert:
        that:
          - mirrored.rule_sets['VSAN sub-profile'].VSAN.stripeWidth == 2
          - coded.rule_sets['VSAN sub-profile'].VSAN.replicaPreference is match('RAID-5/6')
          - lab.json.namespaces.ml.storage_specs | map(attribute='policy') | list == [coded.id]
          - cluster.vsan.unmap and cluster.vsan.file_service and cluster.supervisor.file_volumes
          - cluster.vsan.domain.servers | length == 2
          - cluster.vsan.encryption and cluster.vsan.compression
      vars:
        cluster: "{{ lab.json.clusters['GPU Cluster'] }}"
        mirrored: "{{ lab.json.storage_policies | selectattr('name', '==', 'vsan-r1') | first }}"
        coded: "{{ lab.json.storage_policies | selectattr('name', '==', 'vsan-r5') | first }}"
