"""No secret is in a job's output, events, log, command lines or files."""

from __future__ import annotations

import stat

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import role_names
from ansible_collections.gpuops.vsphere.tests.support.markers import marker
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT
from ansible_collections.gpuops.vsphere.tests.support.secret_cases import (
    MODULES,
    PLAYBOOKS,
    ROLES,
    UNAUTHORIZED,
    secret,
)

PLAY = {"hosts": "localhost", "gather_facts": False}
RESULTS = {role: "{{ " + role + "_result | default(none) }}" for role in role_names()}
PUBLISH = {"name": "Publish the results", "ansible.builtin.set_stats": {"data": RESULTS, "aggregate": False}}


def attempts(cases):
    """A title, the case, its options, and the cause of the failure or None."""
    for number, case in enumerate(cases):
        if case.passes:
            yield f"{number} {case.name} passes", case, case.options, None
        if case.breaks is not None:
            yield f"{number} {case.name} fails", case, {**case.options, **case.breaks}, case.cause


def caught(title, task):
    why = "{{ ansible_failed_result.results | default([ansible_failed_result]) | map(attribute='msg', default='') }}"
    return {"block": [task], "rescue": [{"name": f"caught {title}", "ansible.builtin.debug": {"msg": why}}]}


def surprises(job, cases):
    data = [event["event_data"] for event in job.events if event["event"] == "runner_on_ok"]
    said = {item["task"][7:]: str(item["res"]["msg"]) for item in data if item["task"].startswith("caught ")}
    return [
        f"{title}: {said.get(title)}"
        for title, case, options, cause in attempts(cases)
        if (title in said if cause is None else title not in said or cause not in said[title])
    ]


def apart_from(found, *expected):
    """Each of `expected` must be among the finds."""
    missing = [f"not found: {start}" for start in expected if not any(line.startswith(f"{start}: ") for line in found)]
    return [*missing, *(line for line in found if line.partition(": ")[0] not in expected)]


def names_in(events, outcome):
    """The roles and the modules that had this outcome."""
    data = [event["event_data"] for event in events if event["event"] == f"runner_on_{outcome}"]
    return {
        (kind, item.get(key, "").removeprefix("gpuops.vsphere."))
        for item in data
        for kind, key in (("role", "role"), ("module", "task_action"))
    }


def test_modules_roles_and_the_inventory_plugin(site):
    modules = [
        caught(title, {"name": title, f"gpuops.vsphere.{case.name}": options, **case.keywords})
        for title, case, options, cause in attempts(MODULES)
    ]
    roles = [
        {
            **caught(title, {"ansible.builtin.include_role": {"name": f"gpuops.vsphere.{case.name}"}, "vars": options}),
            **case.keywords,
        }
        for title, case, options, cause in attempts(ROLES)
    ]
    cache = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile", "cache_connection": "~/inventory"}
    sources = {
        name: {"plugin": "gpuops.vsphere.gpu_hosts", "password": marker(name), **options}
        for name, options in (("inventory", cache), ("wrong", {}))
    }
    variables = "{{ hostvars.vdi01 | dict2items | rejectattr('key', 'eq', 'secrets') }}"
    listed = {"ansible.builtin.debug": {"msg": variables}}
    plays = [{**PLAY, "tasks": [listed, *roles, *modules, PUBLISH]}]

    job = site.run("modules", plays, sources, env={"VMWARE_PASSWORD": marker("environment")})

    # No setting keeps ansible-runner from noting its environment. The playbooks get their password as a variable.
    found = apart_from(site.leaks(job), "environment in artifacts/job/command")
    problems = [*surprises(job, MODULES), *surprises(job, ROLES), *found]
    assert not problems, "\n".join(problems)
    assert "AnsiballZ_gpu_operator.py" in job.output
    assert "AnsiballZ_gpu_operator.py" in job.places["process list"]
    assert "(error_code: authentication)" in " ".join(job.output.split())
    assert {"soap session", "rest session"} <= dict(site.issued).keys()
    assert job.events[-1]["event_data"]["artifact_data"]["gpu_operator"]
    for start in ("arguments of helm", "arguments of tanzu", "home/inventory/"):
        assert any(text for place, text in job.places.items() if place.startswith(start)), start


def test_every_playbook_and_the_other_roles_and_modules(site):
    elsewhere = [*(("role", case) for case in ROLES), *(("module", case) for case in MODULES)]
    passed = {(kind, case.name) for kind, case in elsewhere if case.passes}
    failed = {(kind, case.name) for kind, case in elsewhere if case.breaks is not None}
    problems = []
    for case in PLAYBOOKS:
        playbook = {"ansible.builtin.import_playbook": f"gpuops.vsphere.{case.name}"}
        # A failure ends the job, so it comes last.
        plays = [playbook, {**PLAY, "tasks": [PUBLISH]}, {**playbook, "vars": case.breaks}]

        job = site.run(case.name, plays, site_file=case.options, status=2)

        published = [at for at, event in enumerate(job.events) if PUBLISH["name"] in event.get("stdout", "")]
        assert published, job.output[-6000:]
        passed |= names_in(job.events[: published[0]], "ok")
        failed |= names_in(job.events, "failed")
        failures = [event["event_data"]["res"] for event in job.events if event["event"] == "runner_on_failed"]
        assert case.cause in str(failures[-1]), job.output[-6000:]
        assert job.events[-1]["event_data"]["artifact_data"]["gpuops"]["lines"]
        if case.name == "audit":
            assert UNAUTHORIZED in job.output
        if case.name in ("create_cluster", "kubeflow"):
            site.note_credentials("workload", site.lab.supervisor.workload("ml", "training"))
        expected = []
        if case.name == "create_cluster":
            expected = ["workload token in project/asked-for.kubeconfig"]
            assert stat.S_IMODE((job.folder / "asked-for.kubeconfig").stat().st_mode) == 0o600
        problems += [f"{case.name}: {line}" for line in apart_from(site.leaks(job), *expected)]

    assert not problems, "\n".join(problems)
    modules = [path.stem for path in (ROOT / "plugins/modules").glob("*.py")]
    every = {*(("role", name) for name in role_names()), *(("module", name) for name in modules)}
    assert (every - passed, every - failed) == (set(), set())
    assert job.places["arguments of kustomize"]
    noted = {"Supervisor token", "workload admin key", "workload cookie-secret", "workload DEX_USER_PASSWORD"}
    assert noted <= dict(site.issued).keys()


def test_a_planted_secret_is_found(site):
    tasks = [
        {"ansible.builtin.debug": {"msg": "{{ ('a:' ~ secrets.task) | b64encode }} {{ secrets.item | urlencode }}"}},
        {"ansible.builtin.set_fact": {"a": 1}, "loop": [secret("variable")], "loop_control": {"label": "hidden"}},
        {"ansible.builtin.raw": "helm version --short {{ secrets.wrong_key }}", "no_log": True, "failed_when": False},
        {"ansible.builtin.raw": "sleep 1; : {{ secrets.signed_vib }}", "no_log": True},
        {"ansible.builtin.raw": "echo {{ secrets.api_key }} > $TMPDIR/left", "no_log": True},
    ]

    found = "\n".join(site.leaks(site.run("planted", [{**PLAY, "tasks": tasks}])))

    site.programs["helm"].folder.joinpath("calls").write_text("")
    for expected in (
        "task in output",
        "item in ansible.log",
        "variable in artifacts/job/job_events/",
        "wrong_key in arguments of helm",
        "signature in process list",
        "api_key in tmp/left",
    ):
        assert expected in found
