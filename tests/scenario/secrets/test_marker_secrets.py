"""No secret is in a job's output, events, log, command lines or files."""

from __future__ import annotations

import stat

from ansible_collections.gpuops.vsphere.tests.support.markers import marker
from ansible_collections.gpuops.vsphere.tests.support.secret_cases import MODULES, ROLES, secret

PLAY = {"hosts": "localhost", "gather_facts": False}


def attempts(cases):
    """A title, the case, its options, and the cause of the failure or None."""
    for number, case in enumerate(cases):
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


def test_every_module_and_the_inventory_plugin(site):
    tasks = [
        caught(title, {"name": title, f"gpuops.vsphere.{case.name}": options, **case.keywords})
        for title, case, options, cause in attempts(MODULES)
    ]
    cache = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile", "cache_connection": "~/inventory"}
    sources = {
        name: {"plugin": "gpuops.vsphere.gpu_hosts", "password": marker(name), **options}
        for name, options in (("inventory", cache), ("wrong", {}))
    }
    variables = "{{ hostvars.vdi01 | dict2items | rejectattr('key', 'eq', 'secrets') }}"
    listed = {"ansible.builtin.debug": {"msg": variables}}

    job = site.run("modules", [{**PLAY, "tasks": [listed, *tasks]}], sources)

    found = site.leaks(job)
    asked_for = [line for line in found if line.startswith("Supervisor token in project/asked-for.kubeconfig: ")]
    problems = [*surprises(job, MODULES), *(line for line in found if line not in asked_for)]
    assert not problems, "\n".join(problems)
    assert asked_for
    assert "AnsiballZ_gpu_operator.py" in job.output
    assert stat.S_IMODE((job.folder / "asked-for.kubeconfig").stat().st_mode) == 0o600
    assert "(error_code: authentication)" in " ".join(job.output.split())
    assert {"soap session", "rest session", "cookie-secret", "DEX_USER_PASSWORD"} <= dict(site.issued).keys()
    for start in ("arguments of helm", "arguments of kustomize", "arguments of tanzu", "home/inventory/"):
        assert any(text for place, text in job.places.items() if place.startswith(start)), start


def test_every_role(site):
    tasks = [
        {
            **caught(title, {"ansible.builtin.include_role": {"name": f"gpuops.vsphere.{case.name}"}, "vars": options}),
            **case.keywords,
        }
        for title, case, options, cause in attempts(ROLES)
    ]
    results = {case.name: "{{ " + case.name + "_result | default(none) }}" for case in ROLES}
    published = {"ansible.builtin.set_stats": {"data": results, "aggregate": False}}

    job = site.run("roles", [{**PLAY, "tasks": [*tasks, published]}])

    problems = [*surprises(job, ROLES), *site.leaks(job)]
    assert not problems, "\n".join(problems)
    assert job.events[-1]["event_data"]["artifact_data"].keys() == results.keys()


def test_a_planted_secret_is_found(site):
    tasks = [
        {"ansible.builtin.debug": {"msg": "{{ ('a:' ~ secrets.task) | b64encode }} {{ secrets.item | urlencode }}"}},
        {"ansible.builtin.set_fact": {"a": 1}, "loop": [secret("variable")], "loop_control": {"label": "hidden"}},
        {"ansible.builtin.raw": "helm version --short {{ secrets.wrong_key }}", "no_log": True, "failed_when": False},
        {"ansible.builtin.raw": "echo {{ secrets.api_key }} > $TMPDIR/left", "no_log": True},
    ]

    found = "\n".join(site.leaks(site.run("planted", [{**PLAY, "tasks": tasks}])))

    site.programs["helm"].folder.joinpath("calls").write_text("")
    for expected in (
        "task in output",
        "item in ansible.log",
        "variable in artifacts/job/job_events/",
        "wrong_key in arguments of helm",
        "api_key in tmp/left",
    ):
        assert expected in found
