from __future__ import annotations

import json

import pytest

from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, run_module, succeeds

MODULE = "supervisor_library"
VERSIONS = ["7.0.3", "8.0.3", "9.0"]
FEED, NEWER, PRIVATE, EMPTY = (
    f"https://content.example.com/{name}/lib.json" for name in ("a", "b", "private", "empty")
)
THUMBPRINT = ":".join(["AB"] * 32)
DECLARED = {"cluster": "GPU", "name": "Releases / 机房", "subscription_url": FEED, "datastore": "vsan"}
OTHER_WAY = {
    "library_sync_polls": 4,
    "supervisor_polls": 3,
    "old_library_field_works": False,
    "rest_nulls": True,
    "rest_always_200": True,
}


def fleet(libraries=(), source=None):
    supervisor = {"library": source} if source else True
    return {
        "datastores": ["vsan", "nfs", {"name": "gone", "accessible": False}],
        "clusters": [
            {"name": "GPU", "supervisor": supervisor, "hosts": [{"name": "esx1"}]},
            {"name": "Plain", "hosts": [{"name": "esx2"}]},
        ],
        "libraries": list(libraries),
        "feeds": [
            {"url": FEED, "items": ["ubuntu-1.33"]},
            {"url": NEWER, "items": ["ubuntu-1.33", "ubuntu-1.34"]},
            {"url": EMPTY},
            {"url": PRIVATE, "items": ["photon"], "thumbprint": THUMBPRINT, "username": "vcsp", "password": "m4rker"},
        ],
    }


def subscribed(name=DECLARED["name"], url=FEED, **more):
    return {"name": name, "url": url, "datastore": "vsan", **more}


def source_of(vcenter):
    return vcenter.state.cluster("GPU").supervisor.library


@pytest.mark.parametrize("switches", [{}, OTHER_WAY], ids=["default", "other way"])
@pytest.mark.parametrize("version", VERSIONS)
def test_subscribes_syncs_and_becomes_the_source(start_vcenter, version, switches):
    vcenter = start_vcenter(fleet(), version, **switches)
    result = converges(vcenter, MODULE, **DECLARED)["library"]
    (library,) = vcenter.state.libraries
    assert (library.name, library.items, source_of(vcenter)) == (DECLARED["name"], ["ubuntu-1.33"], library.id)
    assert (library.subscription["on_demand"], library.subscription["automatic_sync_enabled"]) == (True, True)
    assert (result["id"], result["item_count"], result["datastore"]["name"]) == (library.id, 1, "vsan")
    assert len(vcenter.writes) == 2


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3"])
@pytest.mark.parametrize("options", [DECLARED, {"name": "Empty"}], ids=["new", "empty"])
def test_a_working_source_is_replaced_only_by_force(start_vcenter, version, options):
    vcenter = start_vcenter(fleet([subscribed("Old", NEWER), "Empty"], source="Old"), version)
    message = refuses(vcenter, MODULE, "precondition", **options)
    assert "'Old'" in message and "force" in message
    result = converges(vcenter, MODULE, **options, force=True)
    assert source_of(vcenter) == result["library"]["id"]
    assert result["changes"][-1].endswith("instead of 'Old'")
    assert vcenter.state.library("Old").items


def test_from_vsphere_9_an_earlier_source_is_kept(start_vcenter):
    vcenter = start_vcenter(fleet([subscribed("Old", NEWER)], source="Old"))
    converges(vcenter, MODULE, **DECLARED)
    listed = {entry["content_library"] for entry in vcenter.state.cluster("GPU").supervisor.content_libraries}
    assert listed == {library.id for library in vcenter.state.libraries}


def test_an_empty_source_gives_way_unasked(start_vcenter):
    vcenter = start_vcenter(fleet(["Empty"], source="Empty"), "8.0.3")
    assert converges(vcenter, MODULE, **DECLARED)["library"]["id"] == source_of(vcenter)


def test_a_library_with_items_gets_another_feed_only_by_force(start_vcenter):
    vcenter = start_vcenter(fleet([subscribed()], source=DECLARED["name"]))
    message = refuses(vcenter, MODULE, "precondition", **{**DECLARED, "subscription_url": EMPTY})
    assert FEED in message and "force" in message
    renewed = f"{FEED}?token=new"
    vcenter.state.feeds[renewed] = vcenter.state.feeds[FEED]
    succeeds(MODULE, **{**DECLARED, "subscription_url": renewed})
    assert vcenter.state.libraries[0].subscription["subscription_url"] == renewed


def test_a_new_address_is_synced_and_omitted_settings_stay(start_vcenter):
    vcenter = start_vcenter(fleet([subscribed(on_demand=False, automatic_sync=False)], source=DECLARED["name"]))
    assert not succeeds(MODULE, **DECLARED)["changed"]
    result = converges(vcenter, MODULE, **{**DECLARED, "subscription_url": f" {NEWER} "}, force=True)
    (library,) = vcenter.state.libraries
    assert (library.subscription["on_demand"], library.subscription["automatic_sync_enabled"]) == (False, False)
    assert len(library.items) == result["library"]["item_count"] == 2

    converges(vcenter, MODULE, name=library.id, automatic_sync=True)
    assert (library.subscription["automatic_sync_enabled"], len(vcenter.writes)) == (True, 1)


def test_sync_fetches_what_the_feed_has_gained(start_vcenter):
    vcenter = start_vcenter(fleet([subscribed()], source=DECLARED["name"]), library_sync_polls=4)
    vcenter.state.feeds[FEED].items.append("ubuntu-1.35")
    result = succeeds(MODULE, **DECLARED, sync=True)
    assert (result["changes"], result["library"]["item_count"]) == ([f"{DECLARED['name']}: sync"], 2)


def test_a_local_library_serves_as_it_is(start_vcenter):
    vcenter = start_vcenter(fleet(["By hand"]))
    assert converges(vcenter, MODULE, name="By hand")["library"]["type"] == "local"
    assert source_of(vcenter) == vcenter.state.library("By hand").id


def test_the_subscription_tells_namesakes_apart(start_vcenter):
    vcenter = start_vcenter(fleet([subscribed(url=NEWER), subscribed()]))
    assert "Give the id" in refuses(vcenter, MODULE, "ambiguous", name=DECLARED["name"])
    converges(vcenter, MODULE, **DECLARED)
    assert source_of(vcenter) == vcenter.state.libraries[1].id


def test_a_private_feed_needs_its_thumbprint_and_login_and_leaks_neither(start_vcenter):
    vcenter = start_vcenter(fleet())
    options = {**DECLARED, "subscription_url": PRIVATE}
    assert THUMBPRINT in refuses(vcenter, MODULE, "precondition", **options)
    options.update(ssl_thumbprint="ab" * 32, subscription_username="vcsp")
    assert "subscription_password" in refuses(vcenter, MODULE, "authentication", **options, subscription_password="no!")
    assert "m4rker" not in json.dumps(converges(vcenter, MODULE, **options, subscription_password="m4rker"))
    assert vcenter.state.libraries[0].items == ["photon"]


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"cluster": "Plain"}, "precondition", "Workload Management is not enabled in cluster 'Plain'"),
        ({"datastore": "vsam"}, "not_found", "Did you mean 'vsan'"),
        ({"datastore": "gone"}, "precondition", "not accessible"),
        ({"datastore": None}, "not_found", "give subscription_url and datastore"),
        ({"subscription_url": "content.example.com/lib.json"}, "invalid_input", "not an http or https URL"),
        ({"subscription_url": "https://me:pw@content.example.com/"}, "invalid_input", "must not contain a user name"),
        ({"subscription_url": FEED + "x"}, "precondition", "vCenter itself can reach it"),
        ({"ssl_thumbprint": "ab:cd"}, "invalid_input", "not a SHA-1 or SHA-256"),
        ({"subscription_username": "vcsp"}, "invalid_input", "together"),
        ({"name": "Old", "datastore": "nfs"}, "precondition", "cannot move"),
        ({"name": "By hand", "datastore": None}, "precondition", "is a local library"),
    ],
)
def test_refusals_come_before_any_write(start_vcenter, options, code, cause):
    vcenter = start_vcenter(fleet([subscribed("Old"), "By hand"]))
    assert cause in refuses(vcenter, MODULE, code, **{**DECLARED, **options})


def test_an_empty_feed_never_becomes_the_source(start_vcenter):
    vcenter = start_vcenter(fleet())
    result = fails(MODULE, "timeout", **{**DECLARED, "subscription_url": EMPTY}, timeout=10)
    assert "the library is empty" in result["msg"]
    assert (result["changed"], len(result["changes"]), source_of(vcenter)) == (True, 1, None)


def test_the_documented_privileges_suffice(start_vcenter):
    vcenter = start_vcenter(fleet())
    common = ["Namespaces.Manage", "ContentLibrary.ProbeSubscription"]
    maker = vcenter.add_user("maker", [*common, "ContentLibrary.CreateSubscribedLibrary", "Datastore.AllocateSpace"])
    editor = vcenter.add_user(
        "editor", [*common, "ContentLibrary.UpdateSubscribedLibrary", "ContentLibrary.SyncLibrary"]
    )
    assert "ContentLibrary.CreateSubscribedLibrary" in fails(MODULE, "permission", **DECLARED, **editor)["msg"]
    converges(vcenter, MODULE, **DECLARED, **maker)
    converges(vcenter, MODULE, **{**DECLARED, "subscription_url": NEWER}, force=True, **editor)


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize("write", [1, 2])
def test_a_killed_run_is_finished_without_a_second_library(start_vcenter, write, lands):
    vcenter = start_vcenter(fleet(), library_sync_polls=6)
    vcenter.cut_at_write(write, lands=lands)
    assert run_module(MODULE, **DECLARED)["failed"]
    vcenter.restore()
    succeeds(MODULE, **DECLARED)
    (library,) = vcenter.state.libraries
    assert (source_of(vcenter), library.items) == (library.id, ["ubuntu-1.33"])


def test_a_lost_reply_makes_no_second_library(start_vcenter):
    vcenter = start_vcenter(fleet())
    rule = vcenter.drop_reply("POST /api/content/subscribed-library", nth=2)
    result = succeeds(MODULE, **DECLARED)
    assert (rule.hits, len(vcenter.state.libraries)) == (1, 1)
    assert "create" in result["changes"][0]


def administrator_of_the_vcenter_alone(vcenter):
    login = vcenter.add_user("operator", None)
    vcenter.state.users[-1].has_global_permission = False
    return login


def test_a_source_that_the_user_cannot_see_is_not_made_again(start_vcenter):
    vcenter = start_vcenter(fleet([subscribed()], source=DECLARED["name"]))
    login = administrator_of_the_vcenter_alone(vcenter)
    assert "global permission" in refuses(vcenter, MODULE, "permission", **DECLARED, **login)


def test_without_a_global_permission_each_miss_names_it(start_vcenter):
    login = administrator_of_the_vcenter_alone(start_vcenter(fleet([subscribed("Old")])))
    for result in (
        fails(MODULE, "not_found", cluster="GPU", name="Old", **login),
        fails("supervisor_namespace", "not_found", name="ml", content_libraries="Old", **login),
        fails(MODULE, "task_failed", **DECLARED, **login),
    ):
        assert "global permission" in result["msg"]


def test_a_source_that_was_deleted_is_replaced(start_vcenter):
    vcenter = start_vcenter(fleet([subscribed("Old")], source="Old"), "8.0.3")
    vcenter.state.libraries.clear()
    assert succeeds(MODULE, **DECLARED)["library"]["id"] == source_of(vcenter)
