---
argument_specs:
  main:
    short_description: Declare DirectPath Profiles, and report how much GPU capacity is consumed and remains
    description:
      - Declares DirectPath Profiles, and prints the capacity of each and who holds the GPUs.
      - With a folder, it also writes the report as files.
    options:
      gpu_report_datacenter:
        description: The datacenter. Needed only where a cluster's name is not unique.
        type: raw
      gpu_report_cluster:
        description: The vSphere cluster to report on. With null, all.
        type: raw
      gpu_report_profiles:
        description: DirectPath Profiles to declare first. Each takes the options of dpp. Where vCenter
          has none, as before vSphere 9, the role says so and goes on with the estimate.
        type: list
        elements: dict
      gpu_report_dest:
        description: A folder on the controller for the files. A relative path starts where ansible-playbook
          was run. Without it, the table alone.
        type: raw
      gpu_report_formats:
        description: The files to write, out of html, json, csv, prometheus and table.
        type: raw
      gpu_report_name:
        description: The files' name, without its ending. Reports that share a folder need different names.
        type: raw
      gpu_report_per_host:
        description: Also get the figures of each host, which the heat map needs.
        type: bool
      gpu_report_vgpu_profiles:
        description: Report only these vGPU profiles. By default every DirectPath Profile, and all that
          the hosts offer of each GPU model that has none.
        type: raw
      gpu_report_driver_packages:
        description: Read the hosts' driver versions, for drift. Needs the privilege Host.Config.Image.
        type: bool
      gpu_report_group_by:
        description: What an owner is, out of cluster (the workload cluster), namespace, folder and attribute.
          With auto, the workload cluster, or else the namespace, or else the folder.
        type: raw
      gpu_report_attribute:
        description: A custom attribute of VMs, such as a cost centre, whose values are the owners.
        type: raw
      gpu_report_load_hours:
        description: How many hours of vCenter's GPU counters to read. With 0, none.
        type: int
      gpu_report_idle_percent:
        description: An allocated GPU is idle if every sample of its load is below this percentage.
        type: int
