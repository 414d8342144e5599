"""Opens a task's vCenter."""

from __future__ import annotations

from ._options import vcenter_connection
from ._runner import Task
from ._vsphere.vcenter import VCenter, vcenter_session


def open_vcenter(task: Task) -> VCenter:
    """Sends nothing yet. Whatever gets logged in to is logged out of when the task ends."""
    return task.enter(vcenter_session(vcenter_connection(task.params, task.warn)))
