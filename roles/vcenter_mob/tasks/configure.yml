---
# The appliance shell cannot run Ansible modules. Unlike Bash, it does not evaluate this expression either.
- name: Test the SSH login and the shell of the appliance
  ansible.builtin.raw: bash -c 'echo "bash says $((6 * 7))"'
  delegate_to: "{{ __vcenter_mob_host }}"
  remote_user: "{{ vcenter_mob_user }}"
  register: __vcenter_mob_shell
  ignore_unreachable: true
  check_mode: false
  changed_when: false
  failed_when: false

- name: Stop if the SSH login failed
  ansible.builtin.fail:
    msg: >-
      Cannot log in to {{ __vcenter_mob_host }} over SSH. In the appliance's management interface
      (https://{{ __vcenter_mob_host }}:5480), choose Access, Edit, and activate SSH Login. If that is on, check the
      host key and the password or key of the user. SSH said: {{ __vcenter_mob_shell.msg | default('nothing') }}
  when: __vcenter_mob_shell.unreachable | default(false) or __vcenter_mob_shell.rc is not defined

- name: Stop if the login shell is not Bash
  ansible.builtin.fail:
    msg: >-
      The login shell on {{ __vcenter_mob_host }} is not Bash, so Ansible cannot work there. Log in as root over SSH
      and run `shell.set --enabled true`, `shell` and `chsh -s /bin/bash root`. Afterwards,
      `chsh -s /bin/appliancesh root` undoes it. The shell said:
      {{ (__vcenter_mob_shell.stdout ~ ' ' ~ __vcenter_mob_shell.stderr) | trim | truncate(300) }}
  when: "'bash says 42' not in __vcenter_mob_shell.stdout"

- name: Edit vpxd.cfg, and restart vpxd if that is needed and allowed
  gpuops.vsphere.vcenter_mob_config:
    enabled: "{{ vcenter_mob_enabled }}"
    allow_restart: "{{ vcenter_mob_allow_restart }}"
    path: "{{ vcenter_mob_path }}"
    restart_command: "{{ vcenter_mob_restart_command }}"
    status_command: "{{ vcenter_mob_status_command }}"
    timeout: "{{ vcenter_mob_timeout }}"
  delegate_to: "{{ __vcenter_mob_host }}"
  remote_user: "{{ vcenter_mob_user }}"
  register: vcenter_mob_result
