---
# Edit these, or give them with -e. awx_project_url and awx_image have no default.
awx_organization: Default
awx_project_branch: main
awx_project_credential: null  # the name of a source control credential, for a private repository
awx_vcenter_credential: GPU vCenter  # an existing credential of this name is used as it is
awx_job_variables: {}  # extra variables for every job, such as site_file or chart_mirror
awx_approval_timeout: 86400

awx_schedules_enabled: false  # the shifts stop VMs, so switch them on once they have run by hand
awx_time_zone: UTC
awx_shift_hours:
  day: [7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18]
  night: [19, 20, 21, 22, 23, 0, 1, 2, 3, 4, 5, 6]
