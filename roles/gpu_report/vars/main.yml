---
__gpu_report_inputs:
  datacenter: "{{ gpu_report_datacenter }}"
  cluster: "{{ gpu_report_cluster }}"
  per_host: "{{ gpu_report_per_host }}"
