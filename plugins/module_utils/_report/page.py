"""The report as one HTML page that needs no script, font or network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from .._core.text import counted
from . import audit_section, heat_map, usage_sections, view
from .cells import aside, figures, fold, name_list, some
from .document import Report, Row
from .markup import Content, Html, name, table, tag
from .style import AUDIT_STYLE, STYLE

# In a larger fleet, the long lists start folded on screen. They always print.
HOSTS_UNFOLDED = 32
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
MODES = {
    "same_size": "same size",
    "mixed_size": "mixed size",
    "mig": "MIG",
    "no_driver": "no driver",
    "shared": "not Shared Direct",
    None: "not known",
}
SETTINGS = {
    "version": "ESXi version",
    "graphics_type": "Graphics type",
    "assignment_policy": "Assignment policy",
    "driver": "Host driver",
}


def render(report: Report) -> str:
    groups = [group for group in view.groups(report) if group.gpus or group.columns or _remarks(group)]
    folded = len(report["hosts"]) > HOSTS_UNFOLDED
    audited = [("audit", "Audit", audit_section.render(report["audit"]))] if "audit" in report else []
    capacity = (
        ("clusters", "Clusters", _clusters(report, groups)),
        *usage_sections.sections(report),
        ("hosts", "Remaining on each host", _heat_maps(groups)),
        ("gpus", "GPUs and their VMs", _gpus(groups, view.loads(report), folded)),
        ("stranded", "Stranded memory", _stranded(groups, report["gpus"])),
        ("reboots", "Pending reboots", _reboots(groups, report["hosts"])),
        ("drift", "Drift", _drift(groups)),
    )
    sections = [*audited, *(capacity if view.has_vcenter(report) else ())]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", ": ".join(filter(None, (_title(report), report["vcenter"]["address"])))),
        tag("style", Html(STYLE + AUDIT_STYLE * bool(audited))),
    )
    main = [tag("section", tag("h2", title), content, id=anchor) for anchor, title, content in sections]
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', _header(report), tag('main', main)), lang='en')}\n"


def _title(report: Report) -> str:
    return "GPU audit" if "audit" in report else "GPU capacity"


def _header(report: Report) -> Html:
    vcenter, gpus, hosts, as_of = report["vcenter"], report["gpus"], report["hosts"], str(report["as_of"])
    unreachable = sum(host["state"] != "connected" for host in hosts)
    reboots = sum(bool(host["reboot_required"]) for host in hosts)
    in_use = f"in use of {_gb(gpus, 'memory_gb')}, on {counted(len(gpus), 'GPU')}"
    host_text = _noun(len(hosts), "host") + f", {unreachable} unreachable" * bool(unreachable)
    tiles = (
        ("hosts", view.figure(len(hosts)), host_text, unreachable),
        ("owners" if "usage" in report else "gpus", _gb(gpus, "used_gb"), in_use, False),
        ("stranded", _gb(gpus, "stranded_gb"), "stranded", any(gpu["stranded_gb"] for gpu in gpus)),
        ("reboots", view.figure(reboots), _noun(reboots, "pending reboot"), reboots),
        ("drift", view.figure(len(report["drift"])), _noun(len(report["drift"]), "drifted setting"), report["drift"]),
    )
    audited = audit_section.tiles(report["audit"]) if "audit" in report else []
    links: list[Content] = [_tile(*tile) for tile in (*audited, *(tiles if view.has_vcenter(report) else ()))]
    if "usage" in report:
        links.insert(len(audited) + 2, usage_sections.measured(_tile(*usage_sections.idle_tile(report))))
    source = f"vCenter {vcenter['version']} at {vcenter['address']}" if view.has_vcenter(report) else "No vCenter"
    origin = [f"{source} \u00b7 Scope: ", name(report["scope"])]
    since = tag("time", as_of.replace("T", " ").replace("Z", " UTC"), datetime=as_of)
    line = tag("p", origin, " \u00b7 Last change seen ", since, css="soft")
    gaps = [tag("p", sentence) for sentence in view.gaps(report)]
    return tag("header", tag("h1", _title(report)), line, gaps, tag("nav", links))


def _tile(anchor: str, value: str, text: str, alert: object) -> Html:
    return tag("a", tag("b", value), " ", text, href=f"#{anchor}", css="alert" if alert else None)


def _clusters(report: Report, groups: Sequence[view.Group]) -> Content:
    if not groups:
        return aside("No host in this scope has a GPU.")
    rows = [
        tag(
            "tr",
            tag("th", _link(group, f"map-{number}" if _has_map(group) else None), scope="row"),
            figures(view.figure(len(group.hosts))),
            tag("td", _models(group.gpus)),
            tag("td", _memory_bar(group.gpus), css="bar"),
            figures(*(_gb(group.gpus, key) for key in ("used_gb", "free_gb", "stranded_gb"))),
            tag("td", ", ".join(_remarks(group)), css="note"),
        )
        for number, group in enumerate(groups)
    ]
    headings = ("Cluster", "#Hosts", "GPUs", "GPU memory", "#Used", "#Free", "#Stranded", "Attention")
    mixed = len(view.sources(report)) > 1
    profiles = [_profiles(group, mixed) for group in groups if group.moid and group.columns]
    meaning = (
        f"{view.source_sentence(report)} Profiles share the same GPUs, so do not add up the rows. "
        "\u201cIf a host fails\u201d is what would remain after the worst failure of one host."
    )
    return [
        table(headings, rows, "overview"),
        _bar_legend(),
        [tag("p", meaning, css="soft"), tag("div", profiles, css="cards")] if profiles else None,
    ]


def _remarks(group: view.Group) -> list[str]:
    counts = {
        "unreachable": sum(host["state"] != "connected" for host in group.hosts),
        "in maintenance": sum(bool(host["in_maintenance"]) for host in group.hosts),
        "to reboot": sum(bool(host["reboot_required"]) for host in group.hosts),
    }
    return [f"{count} {what}" for what, count in counts.items() if count] + ["drift"] * bool(group.drift)


def _profiles(group: view.Group, mixed_sources: bool) -> Html:
    totals = [(column.label, column.total) for column in group.columns if column.total]
    if view.one_cause([row for label, row in totals]):
        totals = [("Every profile", totals[0][1])]
    problems = list(dict.fromkeys(row["problem"] for label, row in totals if row["problem"]))
    rows = []
    for label, row in totals:
        notes = (
            f"see note {problems.index(row['problem']) + 1}" if row["problem"] else view.note(row),
            f"{row['unused_reservation']} reserved" if row["unused_reservation"] else "",
            "estimate" if mixed_sources and row["source"] == "estimate" else "",
        )
        cells = (
            tag("th", name(label), scope="row"),
            figures(view.figure(row["consumed"])),
            tag("td", tag("b", view.remaining(row, "\u2265")), css="n"),
            figures(view.figure(row["max"]), view.figure(row["remaining_if_host_fails"])),
            tag("td", ", ".join(filter(None, notes)), css="note"),
        )
        rows.append(tag("tr", cells, css="busy" if row["consumed"] else None))
    return tag(
        "div",
        tag("h3", name(group.name)),
        table(("Profile", "#Consumed", "#Remaining", "#Max", "#If a host fails", "Note"), rows),
        tag("ol", [tag("li", problem) for problem in problems], css="soft") if problems else None,
    )


def _has_map(group: view.Group) -> bool:
    return any(column.hosts for column in group.columns)


def _heat_maps(groups: Sequence[view.Group]) -> Content:
    maps = [
        tag("div", heat_map.maps(group), id=f"map-{number}", css="map")
        for number, group in enumerate(groups)
        if _has_map(group)
    ]
    if not maps:
        return aside("This report has no figures for single hosts.")
    meaning = tag("p", "Each cell shows how many more fit, and how many would fit on the empty host.", css="soft")
    return [meaning, heat_map.legend(), tag("div", maps, css="maps")]


def _gpus(groups: Sequence[view.Group], loads: Mapping[tuple[str, str], Row], folded: bool) -> Content:
    lists = []
    for group in (group for group in groups if group.gpus):
        free = sum(map(_is_free, group.gpus))
        maintenance = {host["host_moid"] for host in group.hosts if host["in_maintenance"]}
        rows = [
            _gpu(
                gpu,
                loads[gpu["host_moid"], gpu["address"]] if loads else None,
                first_of_host=index == 0 or group.gpus[index - 1]["host_moid"] != gpu["host_moid"],
                in_maintenance=gpu["host_moid"] in maintenance,
            )
            for index, gpu in enumerate(group.gpus)
        ]
        summary = [tag("b", name(group.name)), f" \u00b7 {counted(len(group.gpus), 'GPU')}, {free} free"]
        headings = ("Host", "GPU", "Mode", "Memory", "#Used", *["Load"] * bool(loads), "VMs")
        lists.append(fold(summary, table(headings, rows, "gpus" + " loaded" * bool(loads)), folded))
    scale = aside("Each chart shows the load of the whole GPU from 0 to 100%. The newest sample is on the right.")
    return [scale if loads else None, lists] if lists else aside("No host that vCenter can reach has a GPU.")


def _is_free(gpu: Row) -> bool:
    return not gpu["vms"] and gpu["used_gb"] == 0


def _gpu(gpu: Row, load: Row | None, first_of_host: bool, in_maintenance: bool) -> Html:
    by_profile: dict[str, list[str]] = {}
    for vm in gpu["vms"]:
        by_profile.setdefault(" + ".join(vm["vgpu_profiles"]), []).append(vm["name"])
    vms = [
        tag("div", tag("span", f"{profile}: ", css="soft") if profile else None, name_list(names))
        for profile, names in by_profile.items()
    ]
    vacancy = "free" if _is_free(gpu) else "not known"
    return tag(
        "tr",
        tag("th", name(gpu["host"]), scope="row"),
        tag("td", _model(gpu), " ", tag("small", gpu["address"], css="soft")),
        tag("td", _mode(gpu)),
        tag("td", _memory_bar([gpu]), css="bar"),
        figures(f"{view.figure(gpu['used_gb'])}/{view.figure(gpu['memory_gb'])} GB"),
        tag("td", usage_sections.load_cell(load)) if load else None,
        tag("td", vms or tag("span", vacancy + ", host in maintenance" * in_maintenance, css="soft")),
        css=None if first_of_host else "again",
    )


def _stranded(groups: Sequence[view.Group], gpus: Sequence[Row]) -> Content:
    """One row for each cause, the largest first."""
    causes: dict[tuple[int, str], list[Row]] = {}
    for number, group in enumerate(groups):
        for gpu in group.gpus:
            if gpu["stranded_gb"] != 0:
                causes.setdefault((number, _why_stranded(gpu)), []).append(gpu)
    rows = [
        tag(
            "tr",
            tag("th", name(groups[number].name), scope="row"),
            figures(_gb(members, "stranded_gb")),
            tag("td", cause),
            tag("td", some([f"{gpu['host']} {gpu['address']}" for gpu in members], "GPU")),
        )
        for (number, cause), members in sorted(causes.items(), key=lambda item: -_sum(item[1], "stranded_gb"))
    ]
    if not rows:
        return aside("No memory is stranded: new vGPUs can use all free GPU memory." if gpus else "There is no GPU.")
    meaning = tag("p", "Stranded memory is free, but no new vGPU can use it.", css="soft")
    return [meaning, table(("Cluster", "#Stranded", "Cause", "Where"), rows, "findings")]


def _why_stranded(gpu: Row) -> str:
    if gpu["stranded_gb"] is None:
        return f"Not known: {gpu['problem']}"
    if gpu["locked_to_size_gb"]:
        return f"Left over on the {_model(gpu)} by vGPUs of {gpu['locked_to_size_gb']} GB"
    unusable = {"no_driver": "The host has no driver", "shared": "The graphics type is not Shared Direct"}
    return unusable.get(gpu["mode"], "No profile fits into the free memory")


def _reboots(groups: Sequence[view.Group], hosts: Sequence[Row]) -> Content:
    causes: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for group in groups:
        for host in (host for host in group.hosts if host["reboot_required"]):
            changes = Counter(
                f"{device['name']}: {device['active_mode']} \u2192 {device['configured_mode']}"
                for device in host["pending_devices"] or ()
            )
            lines = tuple(f"{count} \u00d7 {change}" for change, count in changes.items())
            causes.setdefault((group.name, lines or ("ESXi reports that a reboot is required",)), []).append(
                host["host"]
            )
    rows = [
        tag(
            "tr",
            tag("th", name(cluster), scope="row"),
            tag("td", [tag("div", line) for line in lines]),
            tag("td", some(names, "host")),
        )
        for (cluster, lines), names in causes.items()
    ]
    unknown = [host["host"] for host in hosts if host["reboot_required"] is None]
    return [
        table(("Cluster", "Reason", "Hosts"), rows, "findings") if rows else aside("No reboot is pending."),
        tag("div", "These hosts could not be checked: ", some(unknown, "host"), css="soft") if unknown else None,
    ]


def _drift(groups: Sequence[view.Group]) -> Content:
    """The rarest value comes first, since it is the likeliest mistake."""
    rows = [
        tag(
            "tr",
            tag("th", name(group.name), scope="row"),
            tag("th", SETTINGS.get(found["setting"], found["setting"].capitalize()), scope="row"),
            tag("td", variant["value"]),
            tag("td", some(variant["hosts"], "host")),
            css="again" if index else None,
        )
        for group in groups
        for found in group.drift
        for index, variant in enumerate(sorted(found["values"], key=lambda variant: len(variant["hosts"])))
    ]
    if not rows:
        return aside("Within each cluster, all reachable GPU hosts have the same settings.")
    meaning = tag("p", "These settings differ between the GPU hosts of one cluster.", css="soft")
    return [meaning, table(("Cluster", "Setting", "Value", "Hosts"), rows, "findings")]


def _memory_bar(gpus: Sequence[Row]) -> Html | None:
    total = _sum(gpus, "memory_gb")
    parts = {
        "used": _sum(gpus, "used_gb"),
        "stranded": _sum(gpus, "stranded_gb"),
        "unknown": _sum([gpu for gpu in gpus if gpu["used_gb"] is None], "memory_gb"),
    }
    if not total:
        return None
    spans = [tag("i", css=part, style=f"width:{size / total:.1%}") for part, size in parts.items() if size]
    return tag("span", spans, css="meter", aria_hidden="true")


def _bar_legend() -> Html:
    parts = {"used": "used", "stranded": "free but stranded", "free": "free", "unknown": "not known"}
    return tag("p", [tag("span", tag("i", css=f"key {part}"), text) for part, text in parts.items()], css="legend")


def _sum(gpus: Iterable[Row], key: str) -> int:
    return sum(gpu[key] or 0 for gpu in gpus)


def _gb(gpus: Sequence[Row], key: str) -> str:
    """With an unknown part, a sum is only a lower bound. Without GPUs, there is nothing to add up."""
    total = _sum(gpus, key)
    if any(gpu[key] is None for gpu in gpus):
        return f"\u2265{total:,} GB" if total else "? GB"
    return f"{total:,} GB" if gpus else "\u2013"


def _model(gpu: Row) -> str:
    return str(gpu["model"] or gpu["name"])


def _models(gpus: Iterable[Row]) -> str:
    return ", ".join(f"{count}\u00a0\u00d7\u00a0{model}" for model, count in Counter(map(_model, gpus)).items())


def _mode(gpu: Row) -> str:
    locked = gpu["locked_to_size_gb"]
    return f"locked to {locked} GB" if locked else str(MODES.get(gpu["mode"], gpu["mode"]))


def _link(group: view.Group, anchor: str | None) -> Html:
    return tag("a", name(group.name), href=f"#{anchor}") if anchor else name(group.name)


def _noun(number: int, noun: str) -> str:
    return noun + "s" * (number != 1)
