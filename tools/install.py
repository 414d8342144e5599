"""Set-up: a venv and the conda-forge programs under .build/, each built once and safe to interrupt."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import environment, process
from .checkout import COLLECTION, ROOT, ToolError, build_dir, link
from .conda_install import NO_BUILD
from .pip_settings import export_pip_settings

REQUIREMENTS = ROOT / "tools/requirements"
CONSTRAINTS = "tools/requirements/constraints.txt"
PROGRAMS = ("kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd 3.*", "kubernetes-helm 4.*", "kustomize 5.*")
HELM3 = ("kubernetes-helm 3.*",)
# Firefox's package declares none of the libraries and fonts that it needs.
BROWSER = (
    *("firefox >=143", "geckodriver", "gtk3", "alsa-lib", "dbus", "fonts-conda-ecosystem"),
    *(f"xorg-libx{name}" for name in ("composite", "cursor", "damage", "i", "randr")),
)
# The pip releases that ansible-test bootstraps: core 2.18 and 2.19, then 2.20 and later.
SANITY_PIPS = ("24_2", "25_2")
# The releases of VMware's vmware-vcenter package that the lab's REST traffic is held to. 8.0.3 is the oldest there is.
VCENTER_API_RELEASES = ("8.0.3.0", "9.0.0.0", "9.1.1.0")


@contextlib.contextmanager
def _changing(prefix: Path) -> Iterator[None]:
    """Guard a change to a prefix. What an unfinished change left cannot be trusted, but its downloads are cached."""
    marker = prefix.with_name(f"{prefix.name}.unfinished")
    if marker.exists():
        shutil.rmtree(prefix, ignore_errors=True)
    marker.touch()
    yield
    marker.unlink()


def _holds(prefix: Path, stamp: str, content: str) -> bool:
    finished = not prefix.with_name(f"{prefix.name}.unfinished").exists()
    return finished and (prefix / stamp).exists() and (prefix / stamp).read_text() == content


@functools.cache
def _announce() -> None:
    print("Installing the tools under .build/. This takes a few minutes, and happens once.")


def _run(what: str, command: Sequence[str], allowed: Sequence[int] = (0,)) -> int:
    """Run one step of the set-up. Its output is shown only if it fails."""
    # The user's own home stays in force here, for their index, proxy, certificate and netrc settings.
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")} | {
        "PIP_CACHE_DIR": str(build_dir() / "cache/pip"),
        "XDG_CACHE_HOME": str(build_dir() / "cache"),
        "RATTLER_CACHE_DIR": str(build_dir() / "cache/rattler"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_USER": "0",
        "PIP_ROOT_USER_ACTION": "ignore",
    }
    if not (Path.home() / ".rustup").exists():
        # pip asks any rustc for its version, which makes rustup create that folder.
        env.setdefault("RUSTUP_HOME", str(build_dir() / "cache/rustup"))
    _announce()
    log = build_dir() / "setup.log"
    log.write_text("")
    status = process.run(command, ROOT, env, log, echo=False)
    if status:
        print(log.read_text(errors="replace"), end="", file=sys.stderr)
    if status not in allowed:
        raise ToolError(f"Could not {what}; the cause is above. Run the same command again to resume.")
    return status


def _digest(*groups: str) -> str:
    sources = [ROOT / "requirements.txt", *(REQUIREMENTS / f"{group}.txt" for group in ("constraints", *groups))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _pip_install(prefix: Path, group: str, *args: str) -> None:
    # Relative paths, because pip reads these options as URLs.
    pip = [str(prefix / "bin/python"), "-m", "pip", "install", "--quiet"]
    _run(
        f"install the Python libraries of tools/requirements/{group}.txt",
        [*pip, "-r", f"tools/requirements/{group}.txt", *args],
    )


def _pins_for_any_core() -> str:
    """Return a constraints file that leaves open ansible-core, and the library that each release bounds differently."""
    lines = (ROOT / CONSTRAINTS).read_text().splitlines(keepends=True)
    path = ".build/constraints.txt"
    (ROOT / path).write_text("".join(line for line in lines if not line.startswith(("ansible-core", "resolvelib"))))
    return path


def _install_libraries(name: str, group: str, constraints: str) -> None:
    venv = build_dir() / name
    wanted = _digest(group) if group == "peers" else _digest("demo", "test")
    # A venv survives neither a move nor a change of Python.
    origin = f"{venv}\n{sys.base_prefix}\n{sys.version_info[:2]}\n"
    if (venv / ".origin").exists() and not _holds(venv, ".origin", origin):
        shutil.rmtree(venv)
    if any(_holds(venv, f".{stamp}", wanted) for stamp in (group, "test")):
        return
    if not importlib.util.find_spec("ensurepip"):
        raise ToolError(f"{sys.executable} cannot make a venv. On Debian and Ubuntu, install python3-venv.")
    with _changing(venv):
        if not venv.exists():
            _run("create a venv", [sys.executable, "-m", "venv", str(venv)])
        _pip_install(venv, group, "-c", constraints)
        (venv / ".origin").write_text(origin)
        (venv / f".{group}").write_text(wanted)


def _install_programs(prefix: Path, specs: Sequence[str]) -> None:
    wanted = ", ".join(specs)
    if _holds(prefix, ".specs", wanted):
        return
    with _changing(prefix):
        command = [environment.python(), "-m", "tools.conda_install", str(prefix), str(build_dir() / "cache/rattler")]
        if _run(f"install {wanted} from conda-forge", [*command, *specs], allowed=(0, NO_BUILD)) == NO_BUILD:
            print(f"conda-forge has no build of {wanted} for this platform. The set-up continues without them.")
        else:
            (prefix / ".specs").write_text(wanted)


def oldest_sdk() -> None:
    """Install it in a folder of its own, which a process puts first on its path."""
    folder = build_dir() / "oldest-sdk"
    wanted = _digest("oldest-sdk")
    if _holds(folder, ".libraries", wanted):
        return
    with _changing(folder):
        _pip_install(build_dir() / "venv", "oldest-sdk", "--upgrade", "--target", str(folder))
        (folder / ".libraries").write_text(wanted)


def rest_contracts() -> None:
    """Keep the routes and types of each release as a file. The packages themselves are not needed again."""
    folder = environment.rest_contracts()
    reader = hashlib.sha256((ROOT / "tools/rest_contract.py").read_bytes()).hexdigest()
    wanted = f"{VCENTER_API_RELEASES}\n{reader}\n{_digest('vapi-runtime')}"
    if _holds(folder, ".sources", wanted):
        return
    with _changing(folder):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for release in VCENTER_API_RELEASES:
            with tempfile.TemporaryDirectory(prefix="gpuops-vapi-") as target:
                package = ("--no-deps", "--no-compile", "--target", target, f"vmware-vcenter=={release}")
                _pip_install(build_dir() / "venv", "vapi-runtime", *package)
                read = [environment.python(), "-B", "-m", "tools.rest_contract", target, f"{folder}/{release}.json"]
                _run(f"read vmware-vcenter {release}", read)
        (folder / ".sources").write_text(wanted)


def other_python(prefix: Path, python: str, core: str) -> None:
    """Install a Python from conda-forge, with the newest release of that ansible-core series."""
    prefix.parent.mkdir(exist_ok=True)
    wanted = f"{prefix}\n{core}\n{_digest('matrix')}"
    # The scripts that pip writes do not survive a move.
    if (prefix / ".libraries").exists() and not _holds(prefix, ".libraries", wanted):
        shutil.rmtree(prefix)
    _install_programs(prefix, (f"python {python}.*", "pip"))
    if not (prefix / "bin/python").exists():
        raise ToolError(f"conda-forge has no Python {python} for this platform.")
    if _holds(prefix, ".libraries", wanted):
        return
    with _changing(prefix):
        _pip_install(prefix, "matrix", f"ansible-core=={core}.*", "-c", _pins_for_any_core())
        (prefix / ".libraries").write_text(wanted)


def _prepare_sanity() -> None:
    """Put our pip bootstrap where ansible-test looks before it downloads one, so that PyPI alone is enough."""
    cache = environment.home() / ".ansible/test/cache"
    cache.mkdir(parents=True, exist_ok=True)
    for version in SANITY_PIPS:
        shutil.copyfile(ROOT / "tools/pip_bootstrap.py", cache / f"get_pip_{version}.py")


@contextlib.contextmanager
def locked() -> Iterator[None]:
    with (build_dir() / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def set_up(*, checks: bool, programs: bool, peers: bool = False, scenarios: bool = False) -> None:
    with locked():
        environment.home().mkdir(exist_ok=True)
        (environment.home() / ".ansible.cfg").touch()
        link(build_dir() / "collections" / COLLECTION, Path("../../../.."))
        _install_libraries("venv", "test" if checks else "demo", CONSTRAINTS)
        if programs:
            _install_programs(build_dir() / "programs", PROGRAMS)
        if checks:
            export_pip_settings()
            _prepare_sanity()
            rest_contracts()
        if checks and programs:
            _install_programs(build_dir() / "helm3", HELM3)
        if peers:
            _install_libraries("peers", "peers", _pins_for_any_core())
        if scenarios:
            _install_programs(build_dir() / "browser", BROWSER)
            oldest_sdk()


def has_kubernetes() -> bool:
    return (build_dir() / "programs/bin/kube-apiserver").exists()
