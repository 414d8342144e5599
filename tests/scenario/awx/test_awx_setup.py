"""What the real awx.awx modules make of the set-up playbook, and the execution environment."""

from __future__ import annotations

import hashlib
import io
import platform
import re
import tarfile
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest
import yaml
from dateutil.rrule import rrulestr

from ansible_collections.gpuops.vsphere.tests.support.awx_jobs import PROJECT
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT


def read(path):
    return yaml.safe_load(path.read_text())


def variables_of(questions):
    return [question["variable"] for question in questions]


def test_every_playbook_has_a_wrapper_a_template_and_a_survey_that_fit(awx):
    templates = awx.all("job_templates")
    # The export's whole result is two files, which AWX would discard with the job's folder.
    jobs = sorted(path.name for path in ROOT.glob("playbooks/*.yml") if path.stem != "export")
    assert sorted(item["playbook"] for item in templates) == jobs
    public = {
        name
        for path in ROOT.glob("roles/*/meta/argument_specs.yml")
        for name in read(path)["argument_specs"]["main"]["options"]
    }
    for template in templates:
        *readings, job = read(PROJECT / template["playbook"])
        assert job["ansible.builtin.import_playbook"] == f"gpuops.vsphere.{template['playbook'].removesuffix('.yml')}"
        answers = [reading["vars"]["answers"] for reading in readings]
        assert {tuple(item) for item in answers} == {tuple(variables_of(awx.questions(template)))}
        assert {name for item in answers for name in item.values()} <= public
        assert {item["name"] for item in awx.linked(template, "credentials")} == {"GPU vCenter", "GPU secrets"}
        assert (template["survey_enabled"], template.get("ask_limit_on_launch")) == (True, None)
    assert not re.search(r"\b__\w|role_logic", "".join(path.read_text() for path in PROJECT.rglob("*.yml")))


def test_the_surveys_are_ones_that_awx_accepts(awx):
    assert len(awx.surveys) == 9
    for survey in awx.surveys.values():
        assert [type(survey[key]) for key in ("name", "description", "spec")] == [str, str, list]
        assert len(set(variables_of(survey["spec"]))) == len(survey["spec"]) > 0
        for question in survey["spec"]:
            assert [type(question[key]) for key in ("question_name", "variable", "required")] == [str, str, bool]
            assert question["type"] in ("text", "textarea", "multiplechoice")
            choices = question.get("choices", ())
            assert {type(choice) for choice in choices} == ({str} if question["type"] == "multiplechoice" else set())
            # AWX sends a default as if it had been answered, which would overrule the site file.
            assert "default" not in question


def test_the_credential_type_gives_every_secret_of_the_site_file(awx):
    kind = awx.one("credential_types", name="GPU secrets")
    needed = set(re.findall(r"{{ (vault_\w+) }}", (PROJECT / "vars/site.yml").read_text()))
    assert set(kind["injectors"]["extra_vars"]) == needed
    assert all(field["secret"] for field in kind["inputs"]["fields"])
    assert not any("inputs" in credential for credential in awx.all("credentials"))


def test_the_schedules_share_out_the_day_between_the_site_files_shifts(awx):
    template = awx.one("job_templates", name="GPU shift")
    schedules = awx.all("schedules", unified_job_template=template["id"], enabled=False)
    start = datetime(2027, 3, 1, tzinfo=timezone.utc)
    runs = [
        (moment, item["extra_data"]["survey_shift"])
        for item in schedules
        for moment in rrulestr(item["rrule"]).between(start, start + timedelta(minutes=1439), inc=True)
    ]
    assert (len(dict(runs)), Counter(shift for _moment, shift in runs)) == (96, {"day": 48, "night": 48})
    assert (dict(runs)[start + timedelta(hours=12)], dict(runs)[start]) == ("day", "night")
    (question,) = awx.questions(template)
    assert question["choices"] == list(read(PROJECT / "vars/site.yml")["gpu_shift_shifts"]) == ["day", "night"]


def test_the_workflow_applies_only_after_a_check_and_an_approval(awx):
    check = awx.one("workflow_job_template_nodes", identifier="check")
    (approve,) = awx.linked(check, "success_nodes")
    (apply,) = awx.linked(approve, "success_nodes")
    assert [relation for _node, relation in awx.links if relation.endswith("_nodes")] == ["success_nodes"] * 2
    assert awx.by_id(approve["unified_job_template"])["type"] == "workflow_approval_template"
    site = awx.one("job_templates", name="GPU site")
    assert [(node["unified_job_template"], node["job_type"]) for node in (check, apply)] == [
        (site["id"], "check"),
        (site["id"], "run"),
    ]
    # Without this, AWX would not let the first step be a check.
    assert site["ask_job_type_on_launch"]
    assert awx.questions(awx.by_id(check["workflow_job_template"])) == awx.questions(site)


def test_ansible_builder_accepts_the_definition_and_finds_the_libraries(repository, installed, run_in_image, tmp_path):
    run_in_image("ansible-builder", "create", "--context", tmp_path, cwd=repository, collections=installed)
    (recipe,) = tmp_path.glob("*file")
    (copied,) = re.findall(r"^COPY (_build/programs/\S+)", recipe.read_text(), re.MULTILINE)
    (collection,) = read(tmp_path / "_build/requirements.yml")["collections"]
    assert ((tmp_path / copied).is_file(), (tmp_path / "_build" / collection["name"]).is_file()) == (True, True)
    found = run_in_image("ansible-builder", "introspect", installed, cwd=tmp_path, collections=installed)
    for library in (ROOT / "requirements.txt").read_text().split():
        assert library in found


@pytest.mark.skipif(platform.system() != "Linux", reason="the script is for the image's GNU tools")
@pytest.mark.parametrize("damaged", [False, True])
def test_the_image_gets_helm_and_kustomize_only_if_their_sums_match(run_in_image, tmp_path, damaged):
    script = PROJECT / "scripts/install-programs.sh"
    versions = dict(re.findall(r"^(\w+)_version=(\S+)", script.read_text(), re.MULTILINE))
    arch = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    helm = f"helm-{versions['helm']}-linux-{arch}.tar.gz"
    for archive, member, sums in (
        (helm, f"linux-{arch}/helm", f"{helm}.sha256sum"),
        (f"kustomize_{versions['kustomize']}_linux_{arch}.tar.gz", "kustomize", "checksums.txt"),
    ):
        with tarfile.open(tmp_path / archive, "w:gz") as tar:
            tar.addfile(tarfile.TarInfo(member), io.BytesIO())
        content = (tmp_path / archive).read_bytes() + b"x" * (damaged and member == "kustomize")
        (tmp_path / sums).write_text(f"{'0' * 64}  another.tar.gz\n{hashlib.sha256(content).hexdigest()}  {archive}\n")
    (tmp_path / "bin").mkdir()
    mirrors = dict.fromkeys(("HELM_MIRROR", "KUSTOMIZE_MIRROR"), tmp_path.as_uri())
    run_in_image("bash", script, "bin", cwd=tmp_path, collections=tmp_path, env=mirrors, succeeds=not damaged)
    assert sorted(path.name for path in (tmp_path / "bin").iterdir()) == ([] if damaged else ["helm", "kustomize"])
