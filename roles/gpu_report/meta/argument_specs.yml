---
argument_specs:
  main:
    short_description: Declare DirectPath Profiles, and report how much GPU capacity is consumed and remains
    description:
      - Creates the DirectPath Profiles that you list, and prints the GPU capacity and who uses it.
      - If you set gpu_report_dest, the role also writes the report to files.
    options:
      gpu_report_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_report_cluster:
        description: The vSphere cluster to report on. Set it to null to report on all clusters.
        type: raw
      gpu_report_profiles:
        description: The DirectPath Profiles to create or update before the report. Each takes the options of dpp.
          If vCenter does not support them, as before vSphere 9, the role says so and reports estimated figures.
        type: list
        elements: dict
      gpu_report_dest:
        description: A folder on the controller for the files. A relative path starts where ansible-playbook
          was run. If you omit it, the role only prints the tables.
        type: raw
      gpu_report_formats:
        description: The files to write. Choose from html, json, csv, prometheus and table.
        type: raw
      gpu_report_name:
        description: The name of the files, without the extension. Reports that share a folder need different names.
        type: raw
      gpu_report_per_host:
        description: Also get the figures of each host, which the heat map needs.
        type: bool
      gpu_report_vgpu_profiles:
        description: Report only these vGPU profiles. By default, the report covers every DirectPath Profile, and
          everything that the hosts offer for GPU models without one.
        type: raw
      gpu_report_driver_packages:
        description: Read the hosts' driver versions, so that the report shows where they differ.
          Needs the privilege Host.Config.Image.
        type: bool
      gpu_report_group_by:
        description: How to group VMs into owners. Choose from cluster (the VKS cluster), namespace, folder,
          attribute and auto. With auto, the owner is the value of gpu_report_attribute if you set that variable. If
          you do not, it is the VM's VKS cluster, otherwise its namespace, otherwise its folder.
        type: raw
      gpu_report_attribute:
        description: A custom attribute of VMs, such as a cost centre, whose values are the owners.
        type: raw
      gpu_report_load_hours:
        description: How many hours of vCenter's GPU counters to read. With 0, no counter is read.
        type: int
      gpu_report_idle_percent:
        description: An allocated GPU is idle if every sample of its load is below this percentage.
        type: int
