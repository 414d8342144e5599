---
# meta/argument_specs.yml describes each variable.
vcenter_mob_enabled: true
vcenter_mob_allow_restart: false
vcenter_mob_host: "{{ inventory_hostname }}"
vcenter_mob_user: root
vcenter_mob_path: /etc/vmware-vpx/vpxd.cfg
vcenter_mob_restart_command: /usr/lib/vmware-vmon/vmon-cli --restart vpxd
vcenter_mob_status_command: "/usr/lib/vmware-vmon/vmon-cli --status vpxd | grep 'RunState: STARTED'"
vcenter_mob_timeout: 600
