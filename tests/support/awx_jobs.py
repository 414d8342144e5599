"""Launches a job template as AWX does: through ansible-runner, with what AWX injects and nothing else."""

from __future__ import annotations

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jinja2.sandbox
import yaml

from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT, run_to_end

PROJECT = ROOT / "examples/awx"
# What the user types into the credential "GPU secrets".
SECRETS = {
    "ngc_api_key": "NGC-{{ 6 * 7 }}-MARKER",
    "license_token": "LICENCE-MARKER-53",
    "kubeflow_password": "KUBEFLOW-MARKER-71",
}
# Stands for the execution environment, and keeps the checks' own isolation.
INHERITED = ("PATH", "LANG", "LC_ALL", "TMPDIR", "PYTHONWARNINGS", "PYTHONPYCACHEPREFIX")
SPEED_UPS = ("PYTHONPATH", "ANSIBLE_CONFIG", "GPUOPS_PAYLOAD_CACHE", "GPUOPS_PACKED_MODULES")
PROXY_SETTINGS = ("http_proxy", "https_proxy", "no_proxy")


class UnsafeDumper(yaml.SafeDumper):
    """AWX marks every text from a survey, a credential or an artifact as !unsafe."""


UnsafeDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


@dataclass
class Job:
    output: str
    artifacts: dict
    events: str


def image_environment(home, collections):
    names = (*INHERITED, *SPEED_UPS)
    kept = {name: value for name, value in os.environ.items() if name in names or name.lower() in PROXY_SETTINGS}
    only_these = {"ANSIBLE_COLLECTIONS_PATH": str(collections), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"}
    return {**kept, **only_these, "HOME": str(home), "ANSIBLE_NOCOLOR": "1"}


def vcenter_credential(vcenter):
    login = vcenter.connection
    return {
        "VMWARE_HOST": f"{login['hostname']}:{login['port']}",
        "VMWARE_USER": login["username"],
        "VMWARE_PASSWORD": login["password"],
        "VMWARE_VALIDATE_CERTS": "False",
    }


def inventory_script(folder, listing):
    """AWX hands a job its inventory as a script."""
    script = folder / "hosts"
    (folder / "hosts.json").write_text(json.dumps({"_meta": {"hostvars": {}}, **listing}))
    script.write_text('#!/bin/sh\nexec cat "$0.json"\n')
    script.chmod(0o700)
    return script


class Launcher:
    def __init__(self, api, collections, folder):
        self.api, self.collections, self.folder = api, collections, folder

    def launch(self, name, vcenter, answers=None, *flags, job_type=None, inventory=None, variables=None, succeeds=True):
        """`variables` are those that an administrator or a workflow's earlier step adds."""
        template = self.api.one("job_templates", name=name)
        assert set(answers or {}) <= {question["variable"] for question in self.api.questions(template)}
        pod = Path(tempfile.mkdtemp(dir=self.folder))
        env, injected = self._inject(template, vcenter)
        trust = {"gpuops_vcenter_ca_path": vcenter.connection["ca_path"]}
        given = {**json.loads(template["extra_vars"]), **trust, **(variables or {}), **(answers or {}), **injected}
        (pod / "extravars").write_text(yaml.dump(given, Dumper=UnsafeDumper))
        words = ["-e", f"@{pod / 'extravars'}", *flags]
        words += ["--diff"] if template["diff_mode"] else []
        words += ["--check"] if (job_type or template["job_type"]) == "check" else []
        (pod / "env").mkdir()
        (pod / "env/cmdline").write_text(" ".join(words))
        (pod / "inventory").mkdir()
        script = inventory_script(pod / "inventory", inventory or {})
        command = ["ansible-runner", "run", pod, "--project-dir", PROJECT, "-p", template["playbook"], "--ident", "job"]
        done = run_to_end([*command, "--inventory", script], {**image_environment(pod, self.collections), **env})
        assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
        events = [path.read_text() for path in pod.glob("artifacts/job/job_events/*.json")]
        (stats,) = [event for event in map(json.loads, events) if event["event"] == "playbook_on_stats"]
        job = Job(" ".join(done.stdout.split()), stats["event_data"].get("artifact_data") or {}, "\n".join(events))
        for secret in ("MARKER", env["VMWARE_PASSWORD"]):
            assert secret not in job.output + job.events
        return job

    def _inject(self, template, vcenter):
        env, variables = {}, {}
        for credential in self.api.linked(template, "credentials"):
            kind = self.api.by_id(credential["credential_type"])
            if kind["name"] == "VMware vCenter":
                env.update(vcenter_credential(vcenter))
                continue
            inputs = {field["id"]: SECRETS[field["id"]] for field in kind["inputs"]["fields"]}
            templates = jinja2.sandbox.ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined)
            for target, values in (("env", env), ("extra_vars", variables)):
                for key, text in kind["injectors"].get(target, {}).items():
                    values[key] = templates.from_string(text).render(inputs)
        return env, variables
