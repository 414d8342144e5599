from __future__ import annotations

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

MODULE = "vcenter_mob_config"
ON, OFF = (b"<enableDebugBrowse>%s</enableDebugBrowse>" % value for value in (b"true", b"false"))
URL = b"<hostnameUrl>vc</hostnameUrl>"
ORIGINAL = b"<config>\n  <vpxd>\n    %s\n    %s\n  </vpxd>\n  <key>s3cret-marker</key>\n</config>\n" % (OFF, URL)


class Appliance:
    """A scratch vpxd.cfg, and a vpxd that is two shell commands. `loaded` is the file as vpxd last read it."""

    def __init__(self, folder):
        self.folder = folder
        self.path, self.loaded, self.log = (folder / name for name in ("vpxd.cfg", "loaded", "log"))
        self.path.write_bytes(ORIGINAL)
        self.path.chmod(0o640)
        self.loaded.write_bytes(ORIGINAL)
        self.log.touch()

    def options(self, **own):
        return {
            "enabled": True,
            "allow_restart": True,
            "path": self.path,
            "restart_command": f"echo >> {self.log}; cp {self.path} {self.loaded}",
            "status_command": f"test -e {self.loaded}",
            **own,
        }

    @property
    def restarts(self):
        return len(self.log.read_bytes())

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


@pytest.fixture
def appliance(tmp_path, clock):
    (tmp_path / "etc").mkdir()
    return Appliance(tmp_path / "etc")


@contextmanager
def running_vpxd(folder):
    program = folder / "vpxd"
    if not program.exists():
        program.symlink_to(shutil.which("sh"))
    with subprocess.Popen([program, "-c", "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


def test_switches_on_with_a_backup_and_one_restart_as_check_mode_predicts(appliance):
    untouched = appliance.files()
    predicted = succeeds(MODULE, check=True, **appliance.options())
    assert appliance.files() == untouched

    real = succeeds(MODULE, **appliance.options())
    assert appliance.loaded.read_bytes() == appliance.path.read_bytes() == ORIGINAL.replace(OFF, ON)
    assert appliance.files()[os.path.basename(real["backup"])] == ORIGINAL
    assert {os.stat(path).st_mode & 0o777 for path in (appliance.path, real["backup"])} == {0o640}
    assert [predicted[key] for key in ("changed", "changes", "diff")] == [True, real["changes"], real["diff"]]
    assert (real["diff"]["before"]["enableDebugBrowse"], real["diff"]["after"]["enableDebugBrowse"]) == (
        "false",
        "true",
    )
    assert "s3cret-marker" not in json.dumps([predicted, real])

    settled = appliance.files()
    again = succeeds(MODULE, **appliance.options())
    assert (again["changed"], appliance.files(), appliance.restarts) == (False, settled, 1)
    assert again.keys() == real.keys() == predicted.keys()


def test_switching_off_again_gives_the_original_bytes(appliance):
    succeeds(MODULE, **appliance.options())
    succeeds(MODULE, **appliance.options(enabled="false"))
    assert (appliance.path.read_bytes(), appliance.restarts) == (ORIGINAL, 2)


def in_section(content):
    return b"<config><vpxd>%s</vpxd></config>" % content


EDITS = {
    "absent": (b"<config>\n\t<vpxd>\n\t\t%s@\n\t\t<a/>\n\t</vpxd>\n</config>" % URL, b"", b"\n\t\t" + ON),
    "crlf and bom": (b"\xef\xbb\xbf<config>\r\n <vpxd>\r\n  %s@\r\n </vpxd>\r\n</config>" % URL, b"", b"\r\n  " + ON),
    "comment on the line": (in_section(b"\n %s <!-- ours -->@\n" % URL), b"", b"\n " + ON),
    "comment across lines": (in_section(b"\n %s@ <!-- a\nb -->\n" % URL), b"", b"\n " + ON),
    "one line": (in_section(URL + b"@"), b"", ON),
    "no hostnameUrl": (in_section(b"\n  <a>1</a>\n  <b/>@\n"), b"", b"\n  " + ON),
    "empty section": (b"<config><vpxd@</config>", b"/>", b">%s</vpxd>" % ON),
    "commented out": (in_section(b"<!-- %s -->%s@" % (ON, URL)), b"", ON),
    "in another section": (b"<config><a>%s<vpxd>%s</vpxd></a><vpxd>%s@</vpxd></config>" % (OFF, OFF, URL), b"", ON),
    "deeper down": (in_section(b"<sso>%s%s</sso>%s@" % (OFF, URL, URL)), b"", ON),
    "second section": (b"<config><vpxd><a/></vpxd><vpxd>@</vpxd></config>", OFF, ON),
    "twice": (in_section(b"@<a/>@"), OFF, ON),
    "self-closing": (in_section(b"<enableDebugBrowse @"), b"/>", b">true</enableDebugBrowse>"),
    "empty": (in_section(b"<enableDebugBrowse>@</enableDebugBrowse>"), b"", b"true"),
    "spaced": (in_section(b"<enableDebugBrowse a='>' >\n <!-- false --> @ </enableDebugBrowse >"), b"False", b"true"),
    "cdata": (in_section(b"<enableDebugBrowse>@</enableDebugBrowse>"), b"<![CDATA[false]]>", b"true"),
    "utf-8": (in_section("<a>机房 &amp; &#233;</a>@".encode()), OFF, ON),
    "latin-1": (b"<?xml version='1.0' encoding='ISO-8859-1'?>" + in_section(b"<a>\xe9\xe9</a>@"), OFF, ON),
    "right in capitals": (in_section(b"<enableDebugBrowse>@</enableDebugBrowse>"), b" True ", b" True "),
}


@pytest.mark.parametrize(("template", "old", "new"), EDITS.values(), ids=EDITS)
def test_every_other_byte_stays(appliance, template, old, new):
    appliance.path.write_bytes(template.replace(b"@", old))
    result = succeeds(MODULE, **appliance.options())
    assert appliance.path.read_bytes() == template.replace(b"@", new)
    assert result["changed"] == bool(appliance.restarts) == (old != new)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ORIGINAL[:-12], "not well-formed"),
        (b"", "not well-formed"),
        (b"<config><other/></config>", "no <vpxd> section"),
        (ORIGINAL.decode().encode("utf-16"), "not in UTF-8"),
        (in_section(b"<enableDebugBrowse><a>x</a></enableDebugBrowse>"), "so nothing was written"),
    ],
)
def test_a_file_that_cannot_be_edited_is_left_alone(appliance, content, cause):
    appliance.path.write_bytes(content)
    untouched = appliance.files()
    assert cause in fails(MODULE, "precondition", **appliance.options())["msg"]
    assert appliance.files() == untouched


def test_a_missing_file_is_named(appliance):
    assert (
        "nothing.cfg" in fails(MODULE, "not_found", **appliance.options(path=appliance.folder / "nothing.cfg"))["msg"]
    )


def test_a_symbolic_link_stays_one(appliance):
    link = appliance.folder / "link.cfg"
    link.symlink_to(appliance.path)
    succeeds(MODULE, **appliance.options(path=link))
    assert link.is_symlink()
    assert ON in appliance.path.read_bytes()


def test_without_permission_the_restart_stays_pending_until_a_run_has_it(appliance):
    first, second = (succeeds(MODULE, **appliance.options(allow_restart="false")) for attempt in range(2))
    assert [(item["changed"], item["restart_required"]) for item in (first, second)] == [(True, True), (False, True)]
    assert (appliance.restarts, len(second["warnings"])) == (0, 1)

    last = succeeds(MODULE, **appliance.options())
    assert (last["changes"], last["restart_required"], appliance.restarts) == (["vpxd: restart"], False, 1)
    assert not succeeds(MODULE, **appliance.options())["changed"]


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="the appliance is Linux")
def test_a_restart_by_someone_else_settles_the_edit(appliance, tmp_path):
    with running_vpxd(tmp_path):
        succeeds(MODULE, **appliance.options(allow_restart=False))
        assert succeeds(MODULE, **appliance.options(allow_restart=False))["restart_required"]
    with running_vpxd(tmp_path):
        result = succeeds(MODULE, **appliance.options())
    assert (result["changed"], result["restart_required"], appliance.restarts) == (False, False, 0)


@pytest.mark.parametrize("edited_earlier", [False, True])
def test_the_backup_is_restored_when_vpxd_does_not_come_back(appliance, edited_earlier):
    if edited_earlier:
        succeeds(MODULE, **appliance.options(allow_restart=False))
    result = fails(
        MODULE, "task_failed", **appliance.options(status_command=f"grep -q false {appliance.loaded}", timeout=5)
    )
    assert appliance.path.read_bytes() == appliance.loaded.read_bytes() == ORIGINAL
    assert (result["changed"], result["restored"], appliance.restarts) == (True, True, 2)
    assert "runs again" in result["msg"]
    assert not succeeds(MODULE, **appliance.options(enabled=False))["changed"]


@pytest.mark.parametrize(
    ("command", "cause"), [("echo No space; exit 3", "status 3: No space"), ("sleep 60", "within 1 s")]
)
def test_a_restart_that_fails_twice_says_so(appliance, command, cause):
    result = fails(MODULE, "task_failed", **appliance.options(restart_command=command, timeout=1))
    assert cause in result["msg"]
    assert "still down" in result["msg"]
    assert appliance.path.read_bytes() == ORIGINAL


def test_a_later_edit_by_hand_is_never_overwritten_by_the_backup(appliance):
    succeeds(MODULE, **appliance.options(allow_restart=False))
    by_hand = appliance.path.read_bytes() + b"<!-- mine -->"
    appliance.path.write_bytes(by_hand)
    result = fails(MODULE, "task_failed", **appliance.options(restart_command="exit 1"))
    assert (result["restored"], appliance.path.read_bytes()) == (False, by_hand)


def test_a_vpxd_that_is_down_already_stops_the_change(appliance):
    appliance.loaded.unlink()
    untouched = appliance.files()
    for check in (True, False):
        assert "not up" in fails(MODULE, "precondition", check=check, **appliance.options())["msg"]
    assert appliance.files() == untouched
