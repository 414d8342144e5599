"""Makes the depots, VIBs, libraries and charts that a task names, just before the task asks for them."""

from __future__ import annotations

import os
import re
import shutil
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..kube.charts import ChartRepository
from ..vcenter.packages import DAEMON_BUILD, DAEMON_COMPONENT, DRIVER_COMPONENT, Component, Depot, Feed, Vib
from ..vcenter.state import State
from .document import Json

CHART = re.compile(r"(gpu-operator|network-operator)(?:[-:](v?[0-9]+\.[0-9]+\.[0-9]+))?[^/]*$")
VIB_VERSION = re.compile(r"_([0-9.]+-[0-9]+OEM[0-9.]+)\.vib$")
BACKUP = ".before-simulation"


class StandIns:
    """`made` says in words what was stood in for."""

    def __init__(self, state: State, charts: ChartRepository | None) -> None:
        self.made: dict[str, None] = {}
        self._state, self._charts = state, charts
        self._kubeconfigs: set[Path] = set()
        self._lock = threading.Lock()

    def hear(self, question: Json) -> str | None:
        """Returns the path of a chart that was asked for."""
        task = question.get("task") or {}
        module = str(task.get("_ansible_module_name")).rpartition(".")[2]
        with self._lock, self._state.lock:
            if module == "gpu_driver":
                self._components(task)
                self._vibs(task)
            elif module == "supervisor_library":
                self._feed(task)
            elif dest := task.get("dest" if module == "supervisor_kubeconfig" else "kubeconfig_dest"):
                self._set_aside(Path(task["cwd"], os.path.expanduser(os.path.expandvars(str(dest).strip()))))
            return self._chart(question["chart"], question["version"]) if "chart" in question else None

    def restore_kubeconfigs(self) -> None:
        for path in self._kubeconfigs:
            if _backup(path).exists():
                _backup(path).replace(path)
            elif path.is_file():
                path.unlink()

    def _set_aside(self, path: Path) -> None:
        """A login to the lab must not take the place of a real one. A copy that a killed run left is the real one."""
        path = path.resolve()
        if path not in self._kubeconfigs and path.is_file() and not _backup(path).exists():
            shutil.copy2(path, _backup(path))
        self._kubeconfigs.add(path)

    def _components(self, task: Json) -> None:
        given, state = task.get("components"), self._state
        pairs = given.items() if isinstance(given, dict) else ()
        wanted = [Component(str(name).strip(), str(version).strip()) for name, version in pairs]
        known = {(item.name, item.version) for item in state.components}
        lacking = [item for item in wanted if (item.name, item.version) not in known]
        depots = [state.depots.setdefault(url, Depot(url, [])) for url in _texts(task.get("depots"))]
        for depot in depots:
            depot.components += [item for item in wanted if item not in depot.components]
        if all(depot.id for depot in depots):
            state.components += lacking
        source = ", ".join(_shown(depot.url) for depot in depots) or "vCenter's depots"
        self.made.update(dict.fromkeys(f"{item.name} {item.version} in {source}" for item in lacking))

    def _vibs(self, task: Json) -> None:
        for url in _texts(task.get("vib_urls")):
            file = _shown(url).rpartition("/")[2]
            in_name, is_daemon = VIB_VERSION.search(file), "daemon" in file.lower()
            version = (is_daemon and (task.get("daemon_version") or (in_name and in_name[1]))) or task.get("version")
            version = str(version).strip()
            if is_daemon:
                component = Component(DAEMON_COMPONENT, version.partition("-")[0] + DAEMON_BUILD)
            else:
                component = Component(DRIVER_COMPONENT, in_name[1] if in_name else version)
            self._state.vibs[url] = Vib(url, component)
            self.made[f"the VIB {_shown(url)}"] = None

    def _feed(self, task: Json) -> None:
        for url in _texts(task.get("subscription_url")):
            self._state.feeds.setdefault(url, Feed(url, ["kubernetes-release"]))
            self.made[f"the library {_shown(url)}"] = None

    def _chart(self, reference: str, version: str | None) -> str | None:
        named = CHART.search(reference)
        if not (named and self._charts):
            return None
        archive = self._charts.stand_in(named[1], version or named[2])
        self.made[f"the chart {archive.stem}"] = None
        return str(archive)


def _backup(path: Path) -> Path:
    return path.with_name(path.name + BACKUP)


def _texts(value: Any) -> list[str]:
    return [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _shown(url: str) -> str:
    """Without a login or a token."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
