"""Behaviour that no source settles. The defaults are the likelier answer; tests/lab/README.md explains each."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Switches:
    # PropertyCollector, logins and tasks
    page_size: int = 100
    max_page_size: int = 1000
    empty_lists_left_out: bool = True
    expired_login_in_missing_set: bool = False
    faults_in_task: bool = True
    task_polls: int = 1

    # Reboots
    reboot_stale_polls: int = 2
    reboot_down_polls: int = 1
    reboot_no_config_polls: int = 0
    boot_time_drift_seconds: int = 0
    maintenance_survives_reboot: bool = True
    mig_survives_reboot: bool = True

    # Passthrough and graphics
    pending_sets_reboot_required: bool = True
    shared_direct_reads_as: str = "plain"
    daemon_is_service: bool = False
    apply_now_faults: bool = False
    siblings_toggle_together: bool = False
    unlisted_devices_kept: bool = True
    omitted_label_kept: bool = True
    passthrough_excludes_sriov: bool = True
    unlisted_graphics_devices_kept: bool = True
    graphics_needs_refresh: bool = False
    xorg_restart_applies_graphics: bool = False

    # DirectPath Profiles
    profile_names_case_sensitive: bool = True
    empty_description_clears: bool = True
    power_on_generates_profile: bool = False
    create_adopts_generated_profile: bool = False
    powered_off_vms_hold_profile: bool = False
    cluster_filter_needs_all: bool = False
    capacity_counts_unavailable_hosts: bool = False
    unmatched_config_is_unknown: bool = False

    # Performance counters
    gpu_counters: bool = True
    gpu_total_instance: bool = True
    gpu_instances: str = "decimal"

    # Custom attributes
    empty_value_clears_field: bool = True
    field_length_limit: int | None = None

    # REST
    rest_always_200: bool = False
    rest_nulls: bool = False
    rest_emits_lower_case: bool = False
    rest_accepts_lower_case: bool = False
    patch_clears_reservations: bool = False
    patch_clears_sibling_devices: bool = True
    patch_devices_keeps_config_spec: bool = True
    both_class_forms_refused: bool = False
    bound_class_delete_refused: bool = False
    class_removal_polls: int = 1
    namespace_polls: int = 1
    namespace_lists_replace: bool = True
    patch_clears_service_sibling: bool = True

    # Evacuation and privileges
    hot_migration_as_string: bool = False
    drs_options_replace: bool = True
    old_drs_opt_in_works: bool = False
    drs_simulation_wraps_faults: bool = False
    vgpu_moves_to_older_driver: bool = True
    tools_start_polls: int = 2
    policies_need_privilege: bool = True

    # Host software
    commit_scans: bool = False
    apply_wait_polls: int = 20
    apply_reboots_held_hosts: bool = True
    apply_failure_in_result: bool = False
    vib_errors_in_result: bool = True
    vib_listed_before_reboot: bool = False
    first_driver_resets_graphics: bool = False

    # Libraries
    library_sync_polls: int = 1
    old_library_field_works: bool = True
    supervisor_polls: int = 1

    # A Supervisor that spans zones
    zone_clusters_listed: str = "first"
    zonal_namespaces_name_cluster: bool = True

    # VMs
    drs_prefers_other_host: bool = False
    no_room_fault: str = "plain"
    capacity_lag_polls: int = 0

    # Storage policies and vSAN
    pbm_security_errors: bool = False
    policy_names_case_sensitive: bool = False
    policy_update_replaces_rules: bool = True
    namespaces_hold_policies: bool = False
    esa_needs_unmap: bool = True
    file_service_off_keeps_domain: bool = True
    old_file_volumes_field_works: bool = True
