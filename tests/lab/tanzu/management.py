"""A standalone management cluster, and the `tanzu` program that is logged in to it."""

from __future__ import annotations

import json
import os
import shlex
import stat
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ..kube.cluster import KubeCluster
from ..kube.serving import Reply, Request, Server, json_reply
from .configuration import SECRET, Json, Variables, class_based, plan_based, release_for, shares
from .flags import Command, Refusal, parse
from .workload import Workload


@dataclass
class Call:
    """One run of the program. `command` is None if it was not understood, and `file_mode` is that of its --file."""

    arguments: list[str]
    environment: dict[str, str] = field(repr=False)
    folder: str
    pid: int
    command: Command | None = None
    file_mode: int | None = None
    stdout: str = ""
    stderr: str = ""
    status: int = 0

    @property
    def home(self) -> Path:
        return Path(self.environment["HOME"])


@dataclass
class Faults:
    creates_nothing: bool = False
    create_hangs: bool = False
    workers_never_join: bool = False


class ManagementCluster:
    def __init__(self, platform: str, tkg: int = 2, lent: Iterable[KubeCluster] = ()) -> None:
        self.platform, self.tkg, self.name = platform, tkg, f"{platform}-management"
        self.auto_apply = False
        self.is_supervisor = False
        self.secret: str | None = None
        self.faults = Faults()
        self.on_created: Callable[[Workload], object] = lambda workload: None
        self.calls: list[Call] = []
        self.errors: list[str] = []
        self.workloads: dict[tuple[str, str], Workload] = {}
        self._idle = list(lent)
        self._failures: list[tuple[str, str, bool]] = []
        self._lock, self._stopping, self._stack = threading.Lock(), threading.Event(), ExitStack()

    def __enter__(self) -> ManagementCluster:
        self.bin = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuops-lab-tanzu-"))
        server = Server(self._answer)
        self._stack.callback(server.stop)
        launch = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("program.py")), str(server.port)])
        program = Path(self.bin, "tanzu")
        # No exec: the real program, too, leaves the work to a child, its plugin.
        program.write_text(f'#!/bin/sh\n{launch} "$@"\nexit $?\n')
        program.chmod(0o755)
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._stack.close()

    @property
    def env(self) -> dict[str, str]:
        return {"PATH": self.bin + os.pathsep + os.environ["PATH"]}

    @property
    def writes(self) -> list[Command]:
        return [call.command for call in self.calls if call.command and call.command.is_write]

    def clear_log(self) -> None:
        self.calls.clear()

    def fail_next(self, verb: str, message: str, carried_out: bool = False) -> None:
        """`create` means a real one, and `dry-run` the other kind."""
        self._failures.append((verb, message, carried_out))

    def _answer(self, request: Request) -> Reply:
        call = Call(**json.loads(request.body))
        self.calls.append(call)
        try:
            with self._lock:
                self._carry_out(call)
        except Refusal as refusal:
            call.stderr, call.status = f"{call.stderr}Error: {refusal}\n\nexit status 1\n", 1
        except Exception:
            self.errors.append(traceback.format_exc())
            call.stderr, call.status = self.errors[-1], 2
        if self.faults.create_hangs and call.command and call.command.verb == "create" and call.command.is_write:
            self._stopping.wait()
        return json_reply(200, {"stdout": call.stdout, "stderr": call.stderr, "status": call.status})

    def _carry_out(self, call: Call) -> None:
        command = call.command = parse(call.arguments)
        verb = "dry-run" if "dry-run" in command.flags else command.verb
        failure = next((failure for failure in self._failures if failure[0] == verb), None)
        if failure is None or failure[2]:
            getattr(self, "_" + command.verb.replace(" ", "_").replace("-", "_"))(call, command)
        if failure:
            self._failures.remove(failure)
            raise Refusal(failure[1])

    def _create(self, call: Call, command: Command) -> None:
        path = Path(call.folder, command.flags.get("file", ""))
        if not path.is_file():
            raise Refusal(f"Unable to read input file: {path}")
        call.file_mode = stat.S_IMODE(path.stat().st_mode)
        documents = [document for document in yaml.safe_load_all(path.read_text()) if document]
        cluster = next((document for document in documents if document.get("kind") == "Cluster"), None)
        release = release_for(command.flags.get("tkr", ""))
        is_flat = cluster is None
        if is_flat:
            documents = self._convert(call, command, release, documents[0] if documents else {})
            cluster = documents[-1]
        elif self.tkg == 1:
            raise Refusal("required config variable 'CLUSTER_PLAN' not set")
        elif "topology" not in cluster["spec"]:
            raise Refusal("Passing Cluster resource without ClusterClass specification is not supported")
        key = (cluster["metadata"].setdefault("namespace", "default"), cluster["metadata"]["name"])
        if "dry-run" in command.flags:
            call.stdout = yaml.safe_dump_all(plan_based(self.platform, documents) if self.tkg == 1 else documents)
            return
        if key in self.workloads:
            raise Refusal(f"cluster with name {key[1]} already exists, please specify another name")
        if is_flat and self.tkg > 1:
            converted = call.home / ".config/tanzu/tkg/clusterconfigs" / f"{key[1]}.yaml"
            converted.parent.mkdir(parents=True, exist_ok=True)
            converted.write_text(yaml.safe_dump_all(documents))
            call.stderr = f"Legacy configuration file detected. The inputs have been converted into '{converted}'\n"
            if not self.auto_apply:
                return
        if not self.faults.creates_nothing:
            self._start(key, cluster)
            call.stderr += f"Workload cluster '{key[1]}' created\n"

    def _convert(self, call: Call, command: Command, release: str, file: Json) -> list[Json]:
        variables = Variables(file, call.environment)
        name = command.name or variables.get("CLUSTER_NAME")
        if not name:
            raise Refusal("cluster name is required, please provide cluster name")
        namespace = command.flags.get("namespace") or variables.get("NAMESPACE", "default")
        documents = class_based(self.platform, name, namespace, release, variables)
        given = variables.get(SECRET[self.platform])
        if self.secret not in (None, given):
            raise Refusal(f"failed to log in to {self.platform} with '{given}': incorrect user name or password")
        return documents

    def _start(self, key: tuple[str, str], cluster: Json) -> None:
        kube = self._idle.pop() if self._idle else self._stack.enter_context(KubeCluster((), errors=self.errors))
        kube.reset(nodes=[])
        self.workloads[key] = Workload(self.platform, cluster, kube)
        self.workloads[key].settle(not self.faults.workers_never_join)
        self.on_created(self.workloads[key])

    def _list(self, call: Call, command: Command) -> None:
        rows = [workload.row() for workload in self.workloads.values()]
        if "include-management-cluster" not in command.flags:
            rows = [row for row in rows if row["name"] != self.name]
        elif not self.is_supervisor:
            about = {"status": "running", "controlplane": "1/1", "workers": "1/1", "roles": ["management"]}
            rows.append({"name": self.name, "namespace": "tkg-system", **about})
        everywhere = "all-namespaces" in command.flags or (self.tkg == 1 and "namespace" not in command.flags)
        call.stdout = _output(command, [row for row in rows if everywhere or row["namespace"] == command.namespace])
        for key, workload in list(self.workloads.items()):
            if workload.deleting:
                self._idle.append(self.workloads.pop(key).kube)
            else:
                workload.step(not self.faults.workers_never_join)

    def _node_pool_list(self, call: Call, command: Command) -> None:
        deployments = self._workload(command).machine_deployments()
        if not deployments:
            legacy = "error retrieving machine deployments: no MachineDeployment objects found for the given cluster"
            raise Refusal(legacy if self.tkg == 1 else "error retrieving node pools")
        call.stdout = _output(command, deployments)

    def _scale(self, call: Call, command: Command) -> None:
        workload, pool = self._workload(command), command.flags.get("node-pool-name")
        workers, control_plane = command.count("worker-machine-count"), command.count("controlplane-machine-count")
        if not workers and not control_plane:
            raise Refusal("incorrect machine counts provided")
        if pool and pool not in workload.pools:
            raise Refusal(f"Could not find node pool with name {pool}")
        names = [pool] if pool else list(workload.pools)
        if 0 < workers < len(names):
            raise Refusal("new worker count must be greater than or equal to the number of machine deployments")
        if control_plane:
            workload.topology["controlPlane"]["replicas"] = control_plane
        for name, size in zip(names if workers else (), shares(workers, len(names))):
            workload.pools[name]["replicas"] = size

    def _delete(self, call: Call, command: Command) -> None:
        workload = self._workload(command)
        if "yes" not in command.flags:
            raise Refusal(f"Deleting workload cluster '{workload.name}'. Are you sure?: EOF")
        workload.deleting = True

    def _kubeconfig_get(self, call: Call, command: Command) -> None:
        document = self._workload(command).admin_kubeconfig()
        if "admin" not in command.flags:
            raise Refusal("failed to get pinniped-info from management cluster")
        if document is None:
            raise Refusal("unable to get cluster kubeconfig. Make sure the cluster name and namespace is correct")
        default = call.environment.get("KUBECONFIG") or call.home / ".kube/config"
        path = Path(call.folder, command.flags.get("export-file") or default)
        if path.exists():
            old = yaml.safe_load(path.read_text()) or {}
            for section in ("clusters", "users", "contexts"):
                document[section] += [item for item in old.get(section, ()) if item not in document[section]]
            document["current-context"] = old.get("current-context", "")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_text(yaml.safe_dump(document))

    def _workload(self, command: Command) -> Workload:
        workload = self.workloads.get((command.namespace, command.name))
        if workload is None:
            raise Refusal(f'clusters.cluster.x-k8s.io "{command.name}" not found')
        return workload


def _output(command: Command, rows: list[Json]) -> str:
    form = command.flags.get("output")
    if form in ("json", "yaml"):
        return json.dumps(rows, indent=2) if form == "json" else yaml.safe_dump(rows)
    return "".join(f"  {name}\n" for name in ("NAME", *(row.get("metadata", row)["name"] for row in rows)))
