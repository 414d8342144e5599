"""The real `tanzu` CLI, on the management cluster that is its current context."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..._core import errors
from ..._core.documents import Json
from ..._core.io.programs import LONGEST_WAIT_SECONDS, UNREACHABLE, process_errors
from ..._core.io.waiting import Transient, retrying
from ..._core.io.yaml import dump_quoted, load_all
from ..._kube.kubeconfig import Access, select_context
from ..change import Resize, State, read_state
from ..cluster import Identity, Standalone, is_class_based, require_platform
from ..config import DECISIVE, HIDDEN, Variables, secrets_in
from .tanzu_files import cluster_among

COMMAND_SECONDS = 300
# The CLI takes no shorter timeout than this.
SHORTEST_CREATE_SECONDS = 900
NO_POOLS = r"error retrieving node pools|no MachineDeployment objects found"
FAULTS: Sequence[tuple[str, type[errors.GpuopsError], str]] = (
    (r"unknown command", errors.MissingLibrary, "Install the CLI's cluster plugin: tanzu plugin sync."),
    (r"unknown (shorthand )?flag", errors.Unsupported, "Use the CLI of TKG 1.4 or later."),
    (
        r"current (server|context|management cluster)|global server",
        errors.PreconditionFailed,
        "Log in to the management cluster first, with tanzu login or tanzu context use.",
    ),
    (
        r"unauthorized|provide credentials|incorrect user name or password|AuthFailure|AADSTS[0-9]+|invalid_client",
        errors.AuthenticationFailed,
        "Check the credentials.",
    ),
    (r"is forbidden: User", errors.PermissionDenied, "Use an account that has this permission."),
    (r"x509:", errors.ConnectionFailed, ""),
    (UNREACHABLE, Transient, ""),
    (r"timed out waiting", errors.TimedOut, ""),
    (r"could not find a matching", errors.NotFound, "tanzu kubernetes-release get lists the versions."),
)


class Tanzu:
    """`credentials` reach the CLI through its environment. `variables` are those that its file will hold."""

    def __init__(self, folder: Path, identity: Identity, variables: Variables, credentials: Mapping[str, str]) -> None:
        program = shutil.which("tanzu")
        if program is None:
            raise errors.MissingLibrary(
                "The program tanzu is not on the PATH. Install the Tanzu CLI with its cluster plugin where this "
                "task runs, and log it in to the management cluster."
            )
        self._program, self._folder, self._identity = os.path.abspath(program), folder, identity
        self._cluster = [identity.name, "--namespace", identity.namespace]
        # Blanking the 1 of some USE_TOKEN=1 would make every message unreadable.
        ambient = {name: value for name, value in os.environ.items() if len(value) > len("false")}
        self._secrets = secrets_in(variables, credentials, ambient)
        overruled = DECISIVE | set(variables)
        if "AWS_ACCESS_KEY_ID" in credentials:
            overruled |= {"AWS_SESSION_TOKEN", "AWS_PROFILE"}
        self._environment = {name: value for name, value in os.environ.items() if name not in overruled}
        self._environment.update(credentials)

    def management_cluster(self) -> str | None:
        rows = self._list(
            "name its management cluster", "list", "--namespace", "tkg-system", "--include-management-cluster"
        )
        return next((str(row["name"]) for row in rows if "management" in (row.get("roles") or ())), None)

    def state(self) -> State | None:
        name, namespace, title = self._identity.name, self._identity.namespace, self._identity.title
        rows = self._list(f"list the clusters in {namespace}", "list", "--namespace", namespace)
        row = next((row for row in rows if (row.get("name"), row.get("namespace")) == (name, namespace)), None)
        if row is None:
            return None
        # The CLI fails to list the pools of a cluster that has none. It shows no workers for pools of size 0 either.
        if row.get("status") == "deleting" or not (row.get("workers") or row.get("status") == "running"):
            return read_state(row, [])
        try:
            return read_state(row, self._list(f"list the pools of {title}", "node-pool", "list", *self._cluster))
        except errors.TaskFailed as error:
            if row.get("workers") or not re.search(NO_POOLS, error.message):
                raise
            return read_state(row, [])

    def admin_access(self) -> Access:
        # The CLI merges into a file that exists, and into the user's kubeconfig when given none.
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            path, source = Path(folder, "kubeconfig"), "that tanzu exported"
            arguments = ["kubeconfig", "get", *self._cluster, "--admin", "--export-file", str(path)]
            retrying(lambda: self._run(f"export the kubeconfig of {self._identity.title}", arguments))
            text = path.read_text(encoding="utf-8") if path.exists() else ""
            return select_context(load_all(text, f"The kubeconfig {source}"), None, source)

    def dry_run(self, wanted: Standalone) -> list[str]:
        """Lets the CLI judge the configuration in a dry run. Gives the arguments of the `create` that really creates.

        Given a flat file, TKG 2 only converts it, leaves the result with its credentials in the user's home, and
        reports success. It creates from the Cluster that the dry run prints. TKG 1 takes only the flat file.
        """
        release = ["--tkr", wanted.release_prefix] if wanted.release_prefix else []
        path = self._private_file("given.yaml", wanted.file.text or dump_quoted(wanted.variables))
        given = ["create", self._identity.name, "--file", path, *release]
        doing = f"accept the configuration of {self._identity.title}"
        output = retrying(lambda: self._run(doing, [*given, "--dry-run"], errors.InvalidInput)).stdout
        cluster = cluster_among(load_all(output, "The output of tanzu's dry run"))
        if cluster is None:
            raise errors.TaskFailed(f"The dry run of tanzu printed no Cluster for {self._identity.title}.")
        require_platform(cluster, self._identity)
        if not is_class_based(cluster):
            return given
        return ["create", "--file", self._private_file("cluster.yaml", output), *release]

    def create(self, arguments: Sequence[str], timeout: int) -> str:
        """Blocks until the nodes are up. Gives the CLI's last words."""
        arguments = [*arguments, "--yes", "--timeout", f"{max(timeout, SHORTEST_CREATE_SECONDS)}s"]
        done = self._write(f"create {self._identity.title}", arguments, timeout)
        return self._readable(done.stdout + done.stderr)

    def scale(self, resize: Resize) -> None:
        """Always one pool by name: a bare total is spread anew over all pools, which can take nodes from some."""
        flags = (
            ["--node-pool-name", resize.pool, "--worker-machine-count"]
            if resize.pool
            else ["--controlplane-machine-count"]
        )
        self._write(f"scale {self._identity.title}", ["scale", *self._cluster, *flags, str(resize.replicas)])

    def delete(self) -> None:
        self._write(f"delete {self._identity.title}", ["delete", *self._cluster, "--yes"])

    def _private_file(self, name: str, text: str) -> str:
        path = self._folder / name
        path.touch(mode=0o600)
        path.write_text(text, encoding="utf-8")
        return str(path)

    def _list(self, doing: str, *arguments: str) -> list[Json]:
        output = retrying(lambda: self._run(doing, [*arguments, "--output", "json"])).stdout
        # Notices about plugins or updates may stand around the answer.
        for start in re.finditer(r"^(\[|null$)", output, re.MULTILINE):
            with suppress(ValueError):
                rows = json.JSONDecoder().raw_decode(output, start.start())[0] or []
                if all(isinstance(row, dict) for row in rows):
                    return list(rows)
        raise errors.TaskFailed(f"tanzu did not {doing} as JSON. It printed: {self._readable(output) or 'nothing'}.")

    def _write(
        self, doing: str, arguments: Sequence[str], seconds: int = COMMAND_SECONDS
    ) -> subprocess.CompletedProcess[str]:
        try:
            return self._run(doing, arguments, seconds=seconds)
        except Transient as error:
            raise errors.OutcomeUnknown(f"{error.message} It may have been carried out.") from None

    def _run(
        self,
        doing: str,
        arguments: Sequence[str],
        failure: type[errors.GpuopsError] = errors.TaskFailed,
        seconds: int = COMMAND_SECONDS,
    ) -> subprocess.CompletedProcess[str]:
        with process_errors(self._program, f"tanzu did not {doing} within {seconds} s."):
            done = _run_group([self._program, "cluster", *arguments], self._environment, seconds)
        if not done.returncode:
            return done
        # Only standard error: a dry run prints credentials on standard output.
        detail = self._readable(done.stderr) or f"exit status {done.returncode}"
        kind, advice = next((fault[1:] for fault in FAULTS if re.search(fault[0], detail, re.I)), (failure, ""))
        raise kind(f"tanzu could not {doing}: {detail}. {advice}".rstrip())

    def _readable(self, output: str) -> str:
        for secret in self._secrets:
            output = output.replace(secret, HIDDEN)
        output = re.sub(r"\x1b\[[0-9;]*m", "", output)
        # Progress comes before the error, and the usage or the plugin's exit status after it.
        output = output[max(output.find("Error: "), 0) :].removeprefix("Error: ")
        output = re.split(r"\n(?:Usage:|(?:\S+ +)?exit status [0-9])", output)[0]
        return " ".join(output.split()).rstrip(".")[-2000:]


@contextmanager
def tanzu_session(identity: Identity, variables: Variables, credentials: Mapping[str, str]) -> Iterator[Tanzu]:
    with tempfile.TemporaryDirectory(prefix="gpuops-tanzu-") as folder:
        yield Tanzu(Path(folder), identity, variables, credentials)


def _run_group(command: list[str], environment: Mapping[str, str], seconds: int) -> subprocess.CompletedProcess[str]:
    """The CLI leaves the work to a plugin process, which must end with it at a timeout or a cancelled job."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=min(seconds, LONGEST_WAIT_SECONDS))
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
