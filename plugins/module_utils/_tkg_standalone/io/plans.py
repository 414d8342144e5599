"""The plans of tkg_standalone_cluster, which read through the `tanzu` CLI and through the cluster's own API."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from ..._core.documents import Json
from ..._core.errors import (
    AuthenticationFailed,
    ConnectionFailed,
    GpuopsError,
    InvalidInput,
    MissingLibrary,
    NotFound,
    OutcomeUnknown,
    Overtaken,
    TaskFailed,
)
from ..._core.io.waiting import wait_until
from ..._core.plan import Plan, Step
from ..._kube.io.client import kube_session, require_library
from ..._kube.io.kubeconfig import write_kubeconfig
from ..._kube.kubeconfig import Access
from ..change import (
    State,
    deletion_line,
    diff_view,
    gpu_warnings,
    plan_creation,
    plan_resizes,
    progress,
    require_named_context,
    require_own_platform,
    shows,
    summary,
    unreadiness,
    with_declared,
    with_nodes,
)
from ..cluster import Identity, Standalone
from .tanzu import Tanzu
from .tanzu_files import holds_login


def plan_present(
    tanzu: Tanzu,
    context: str,
    wanted: Standalone,
    dest: str | None,
    wait: bool,
    timeout: int,
    warn: Callable[[str], None],
) -> Plan:
    require_library()
    identity = wanted.identity
    live, access = _inspect(tanzu, tanzu.state(), identity, warn)
    writes_kubeconfig = dest is not None and not holds_login(dest, identity.name, access)
    if live is None:
        target, line = plan_creation(wanted)
        steps = [Step([line], partial(_create, tanzu, tanzu.dry_run(wanted), timeout, line))]
        awaited = target if wanted.enforces_workers else replace(target, pools=())
    else:
        target, resizes = plan_resizes(live, wanted)
        if any(resize.shrinks for resize in resizes):
            require_named_context(context, identity)
        steps = [
            Step([resize.line], partial(tanzu.scale, resize), disruptions=[resize.line] if resize.shrinks else [])
            for resize in resizes
        ]
        # Whatever else resizes the other pools may go on doing so.
        resized = {resize.pool for resize in resizes}
        awaited = replace(target, pools=tuple(pool for pool in target.pools if pool.name in resized))
    changes_cluster = bool(steps)

    def settled() -> State | None:
        if wait:
            what = f"{identity.title} to be ready"
            return wait_until(tanzu.state, lambda state: unreadiness(state, awaited, identity), what, timeout)
        what = f"{identity.title} to show its new size"
        return wait_until(
            tanzu.state, lambda state: None if state and shows(state, awaited) else _seen(state), what, timeout
        )

    def confirm() -> Json:
        state = _inspect(tanzu, settled(), identity, warn)[0]
        return _result(state or target, wanted)

    before, after = diff_view(live), diff_view(target)
    if dest is not None and writes_kubeconfig:
        line = f"{identity.title}: write the admin kubeconfig to {dest}"
        steps.append(Step([line], partial(_export, tanzu, identity, dest, timeout)))
        after = {**after, "kubeconfig": dest}
    if wait and not changes_cluster:
        # Raises for a cluster that has failed, in check mode as the wait of a real run would.
        unreadiness(live, awaited, identity)
    result = _result(target, wanted)
    must_confirm = changes_cluster or (wait and not result["cluster"]["ready"])
    return Plan(
        result={**result, "kubeconfig": dest},
        steps=steps,
        before=before,
        after=after,
        confirm=confirm if must_confirm else dict,
        always_confirm=must_confirm,
        warnings=gpu_warnings(target, identity),
    )


def plan_absent(tanzu: Tanzu, context: str, identity: Identity, wait: bool, timeout: int) -> Plan:
    live, steps = tanzu.state(), []
    if live and live.status != "deleting":
        live = _as_far_as_known(tanzu, live, identity)
        require_named_context(context, identity)
        lines = [deletion_line(live, identity)]
        steps = [Step(lines, tanzu.delete, disruptions=lines)]

    def pending(state: State | None) -> str | None:
        return None if state is None or (state.status == "deleting" and not wait) else progress(state)

    def confirm() -> Json:
        wait_until(tanzu.state, pending, f"{identity.title} to be deleted", timeout)
        return {}

    return Plan(
        result={"cluster": None, "kubeconfig": None, "api_server": _server(live)},
        steps=steps,
        before=diff_view(live),
        after={},
        confirm=confirm,
        always_confirm=bool(live),
    )


def _result(state: State, wanted: Standalone) -> Json:
    return {"cluster": summary(with_declared(state, wanted), wanted), "api_server": _server(state)}


def _server(state: State | None) -> str | None:
    return f"https://{state.endpoint}" if state and state.endpoint else None


def _as_far_as_known(tanzu: Tanzu, live: State, identity: Identity) -> State:
    """Raises if it is on another platform. A cluster that is too broken to show its nodes can still go."""
    try:
        require_own_platform(live.platforms, identity)
        require_library()
        return _inspect(tanzu, live, identity, lambda warning: None)[0] or live
    except (InvalidInput, MissingLibrary, NotFound, TaskFailed):
        return live


def _inspect(
    tanzu: Tanzu, state: State | None, identity: Identity, warn: Callable[[str], None]
) -> tuple[State | None, Access | None]:
    """Adds what only the cluster itself knows. One in a private network can be scaled without that."""
    if state:
        require_own_platform(state.platforms, identity)
    if state is None or state.status == "deleting" or not state.control_plane.ready:
        return state, None
    access = tanzu.admin_access()
    state = replace(state, endpoint=urlsplit(access.server).netloc)
    try:
        with kube_session(lambda: access) as kube:
            return with_nodes(state, kube.items("/api/v1/nodes"), identity), access
    except (ConnectionFailed, AuthenticationFailed) as error:
        warn(f"The machines of {identity.title} were not compared with the declaration. {error.message}")
        return state, access


def _create(tanzu: Tanzu, arguments: list[str], timeout: int, line: str) -> None:
    """The CLI's exit status proves nothing either way: only the list of clusters does."""
    failure, said = None, ""
    try:
        said = tanzu.create(arguments, timeout)
    except GpuopsError as error:
        if "already exists" in error.message and "cluster with name" in error.message:
            raise Overtaken(error.message) from None
        failure = error
    try:
        state = tanzu.state()
    except GpuopsError as error:
        first = failure.message if failure else "tanzu reported success."
        raise OutcomeUnknown(f"{first} Then {error.message} The creation may have been carried out.") from None
    if failure:
        left = f" The cluster exists, and another run waits for it. Last seen: {progress(state)}." if state else ""
        raise type(failure)(failure.message + left, {"changes": [line] if state else []})
    if state is None:
        raise TaskFailed(f"tanzu reported success, but created no cluster. It printed: {said or 'nothing'}.")


def _export(tanzu: Tanzu, identity: Identity, dest: str, timeout: int) -> None:
    what = f"the control plane of {identity.title}"
    wait_until(tanzu.state, lambda state: None if state and state.control_plane.ready else _seen(state), what, timeout)
    write_kubeconfig(dest, tanzu.admin_access())


def _seen(state: State | None) -> str:
    return progress(state) if state else "no such cluster"
