"""A pytest plugin for when the oldest pyvmomi is first on PYTHONPATH: only the collection keeps it.

The lab gets the new one, since it serves types that the old one does not know. Child processes see only the old one.
"""

from __future__ import annotations

import importlib
import os
import sys
from types import SimpleNamespace

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io import sdk

# These expect DirectPath Profiles, or vCenter's own figures. A name stands for all its cases, unless it gives one.
NEED_THE_NEW_SDK = {
    "test_dpp.py": (
        "test_a_description_is_kept_set_and_cleared",
        "test_a_lost_write_is_read_again",
        "test_a_profile_in_use_anywhere_is_not_deleted",
        "test_a_profile_that_a_person_named_is_renamed_only_by_id",
        "test_a_profile_that_allows_several_devices_is_not_taken_for_its_first",
        "test_a_stopped_vm_holds_a_profile_only_if_vcenter_says_so",
        "test_absent_never_deletes_a_profile_of_another_name",
        "test_adopts_what_vcenter_made",
        "test_another_device_is_refused",
        "test_bad_input",
        "test_creates_and_deletes_each_kind",
        "test_reservations_and_passthrough_vms_hold_a_profile",
        "test_the_documented_privilege_is_needed_and_enough",
    ),
    "test_dpp_capacity.py": (
        "test_a_gpu_that_another_profile_has_reserved_is_not_called_full",
        "test_a_reader_is_enough_and_a_dropped_query_is_retried",
        "test_a_vgpu_profile_needs_no_directpath_profile",
        "test_an_unreachable_host_is_marked[9.0-True]",
        "test_devices_are_selected_with_or_without_a_profile[9.0-False]",
        "test_devices_are_selected_with_or_without_a_profile[9.0-True]",
        "test_misses_fail_with_near_names",
        "test_one_l4_with_one_desktop",
        "test_requests_do_not_grow_with_hosts_or_profiles[9.0]",
        "test_reservations_are_never_counted_as_headroom",
        "test_rows_have_the_same_keys_and_figures_from_either_source",
        "test_an_unknown_capacity_is_null_and_spoils_no_other_row",
    ),
    "test_dpp_info.py": (
        "test_a_miss_warns_with_near_names",
        "test_a_string_is_one_name_and_every_kind_is_shown",
        "test_an_old_vcenter_is_named",
        "test_lists_all_in_natural_order_without_a_write",
        "test_names_and_ids_add_to_each_other",
        "test_scope_keeps_the_profiles_that_apply",
    ),
    "test_gpu_capacity_report.py": ("test_todays_json_keeps_every_key_and_type_of_the_frozen_sample",),
    "test_report_usage.py": ("test_a_directpath_profile_hides_no_other_model",),
    "test_gpu_vm_pool.py": (
        "test_an_unknown_gpu_model_goes_by_vcenters_figures",
        "test_headroom_by_the_name_of_a_directpath_profile",
        "test_unknown_capacity_is_not_taken_for_zero",
        "test_vcenter_9_is_believed_over_the_estimate",
    ),
    "test_make_room.py": (
        "test_a_device_group_goes_by_vcenters_figures",
        "test_reserved_room_is_neither_counted_nor_used_nor_freed",
        "test_reserved_room_is_not_guessed_where_vcenter_has_no_figure",
        "test_reserved_room_that_vcenter_does_not_explain_stops_moves_on_its_host",
        "test_reserved_room_that_vcenter_ties_to_no_host_is_kept",
    ),
    "test_device_groups.py": (
        "test_a_vm_is_not_stopped_for_two_free_gpus_that_are_no_pair",
        "test_evacuation_never_takes_free_gpus_for_a_group[9.0-no whole pair]",
        "test_evacuation_never_takes_free_gpus_for_a_group[9.0-one pair free]",
        "test_the_audit_never_takes_free_gpus_for_a_group[9.0-True]",
        "test_the_estimate_counts_every_member",
    ),
    "test_gpu_cards.py": (
        "test_a_valid_type_is_accepted_before_its_card_serves_vgpu",
        "test_the_estimate_agrees_with_vcenter_on_every_type_of_every_card",
    ),
    "test_item_lists.py": ("test_labels_tell_devices_apart_and_an_absent_profile_claims_none",),
    "test_rows_as_input.py": ("test_directpath_profiles",),
    "test_moves_hint.py": ("test_a_class_with_a_device_group_has_the_slots_that_vcenter_gives",),
    "test_privileges.py": (
        "test_read_modules_need_only_the_read_only_role[dpp_info]",
        "test_the_listed_privileges_suffice_and_each_is_needed[dpp always]",
    ),
    "test_vgpu_consolidate.py": ("test_unavailable_and_reserved_room_is_not_used", "test_unknown_capacity_is_no_room"),
}


def pytest_load_initial_conftests():
    oldest = importlib.import_module("pyVmomi")
    sdk.importlib = SimpleNamespace(import_module=lambda name: importlib.import_module(name) and oldest)
    sys.path.remove(os.environ["GPUOPS_OLDEST_SDK"])
    for name in [name for name in sys.modules if name.partition(".")[0] == "pyVmomi"]:
        del sys.modules[name]


def pytest_collection_modifyitems(items):
    for item in items:
        if {item.name, item.originalname} & set(NEED_THE_NEW_SDK.get(item.path.name, ())):
            item.add_marker(pytest.mark.skip(reason="needs pyvmomi 9"))
