"""The reader of the runbooks notices a page that is wrong."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.runbooks import Reader

SITE = ("yaml", "# site.yml\nhosts:\n  - esx01\n  - esx02\nreboot: false")


@pytest.fixture
def page(tmp_path):
    """Takes headings and blocks, which are pairs of a language and a text."""

    def write(*parts):
        texts = [f"## {part}\n" if isinstance(part, str) else "```{}\n{}\n```\n".format(*part) for part in parts]
        (tmp_path / "page.md").write_text("\n".join(texts))
        return Reader(tmp_path / "page.md", tmp_path, {"GREETING": "hello"})

    return write


def test_files_are_saved_and_edited_and_commands_run_up_to_a_heading(page, tmp_path):
    edit = "# site.yml\n hosts:\n-  - esx01\n@@\n-reboot: false\n+reboot: true\n@@\n+last: 1"
    reader = page(SITE, ("sh", "echo $GREETING"), "Edit", ("diff", edit), ("sh", "cat site.yml"))
    assert reader.follow(until="Edit") == "hello\n"
    assert "esx01" in (tmp_path / "site.yml").read_text()
    assert reader.follow() == "hosts:\n  - esx02\nreboot: true\nlast: 1\n"


def test_blocks_before_a_heading_can_be_skipped(page):
    reader = page(("sh", "false"), "Later", ("sh", "echo later"))
    reader.skip_to("Later")
    assert reader.follow() == "later\n"


@pytest.mark.parametrize("shown", ["14 changes made.", "14 ... made.\nchanged=14", "... changed=14 ..."])
def test_output_may_be_wrapped_and_shortened(page, shown):
    assert page(("sh", r"printf '14 changes\n   made.\nok=3  changed=14 \n'"), ("text", shown)).follow()


@pytest.mark.parametrize(
    "shown", ["15 changes", "4 changes", "changed=1", "changed=14\n14 changes", "made.\nmade.", "made ... changes"]
)
def test_wrong_output_is_caught(page, shown):
    with pytest.raises(AssertionError, match="did not print"):
        page(("sh", "echo 14 changes made. changed=14"), ("text", shown)).follow()


@pytest.mark.parametrize("commands", ["echo done; exit 2", "false\necho done", "false | echo done"])
def test_a_failing_command_is_caught(page, commands):
    with pytest.raises(AssertionError, match="exit status"):
        page(("sh", commands), ("text", "done")).follow()


@pytest.mark.parametrize("failure", ["fatal: no", "ok=1 failed=1"])
def test_a_command_must_fail_if_its_output_shows_a_failure(page, failure):
    assert page(("sh", f"echo {failure}; false"), ("text", failure)).follow()
    with pytest.raises(AssertionError, match="exit status"):
        page(("sh", f"echo {failure}"), ("text", failure)).follow()


@pytest.mark.parametrize("edit", ["-reboot: true", "-- esx01", " hosts:\n-  - esx02", "+  - esx02\n@@\n-  - esx02"])
def test_an_edit_that_does_not_apply_in_exactly_one_place_is_caught(page, edit):
    with pytest.raises(AssertionError, match="must have this once"):
        page(SITE, ("diff", f"# site.yml\n{edit}")).follow()


@pytest.mark.parametrize(("block", "complaint"), [(("diff", "+a: 1"), "names no file"), (("text", "ok"), "No command")])
def test_a_block_that_could_not_be_checked_is_caught(page, block, complaint):
    with pytest.raises(AssertionError, match=complaint):
        page(SITE, block).follow()
