---
argument_specs:
  main:
    short_description: Switch vCenter's Managed Object Browser on or off
    description:
      - Edits vpxd's configuration on the appliance over SSH.
      - If you allow it, it restarts vpxd.
    options:
      vcenter_mob_enabled:
        description: Whether the browser is on.
        type: bool
      vcenter_mob_allow_restart:
        description: Whether vpxd may be restarted after a change. If not, the file is edited and the restart stays pending.
        type: bool
      vcenter_mob_host:
        description: The appliance, by inventory name or address.
        type: str
      vcenter_mob_user:
        description: The SSH user, unless the inventory sets ansible_user.
        type: str
      vcenter_mob_path:
        description: The configuration file of vpxd.
        type: path
      vcenter_mob_restart_command:
        description: The shell command that restarts vpxd.
        type: str
      vcenter_mob_status_command:
        description: A shell command that changes nothing, and succeeds only while vpxd is up.
        type: str
      vcenter_mob_timeout:
        description: Seconds to wait for the restart command, and then for vpxd.
        type: int
