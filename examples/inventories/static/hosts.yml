---
# An inventory that you keep by hand. The hosts have the names that they have in vCenter.
all:
  hosts:
    localhost:
      ansible_connection: local
  children:
    gpu_hosts:
      children:
        east:
          hosts:
            esx01.east.example.com:
            esx02.east.example.com:
        west:
          hosts:
            esx01.west.example.com:
