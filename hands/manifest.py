"""Reads HAND.toml. The sectioned and the flat dialect differ only in the head and the tools."""

import json
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import parse_toml
from handrail.core.journal.records import Outcome, Status
from handrail.hands.hand import (
    CUSTODIAN,
    EXTENSIONS,
    Gate,
    Hand,
    HandFiles,
    Metric,
    Output,
    Requirement,
    Setting,
    Triggers,
)
from handrail.hands.schedule import Schedule, read_schedule, zone_name
from handrail.hands.source import read_source
from handrail.hands.table import Table
from handrail.hands.vocabulary import is_delivery, names_tool, our_tool

NAME = re.compile(r"\w[\w .-]{0,63}")

_SECRET = re.compile(r"(^|_)(token|secret|password|api_key)$", re.IGNORECASE)
_REQUIREMENTS = ("binary", "env_var", "api_key")
_INSTALLERS = ("pip", "linux_apt", "macos", "manual_url")


def read_hand(path: Path) -> Hand:
    """`path` is a Hand's folder or its manifest."""
    return parse_hand(read_source(path))


def parse_hand(source: HandFiles) -> Hand:
    values = parse_toml(source.manifest, source.path)
    try:
        top = Table(values)
        hand = _hand(source, top)
        return replace(hand, warnings=hand.warnings + _unknown_keys(top))
    except HandrailError as error:
        raise HandrailError(f"{source.path}: {error}") from error


def _hand(source: HandFiles, top: Table) -> Hand:
    sectioned = top.get("hand") is not None
    head, agent = top.table("hand") if sectioned else top, top.table("agent")
    head.ignore("name", "version", "author", "category", "icon", "tags")
    agent.ignore("name", "description", "module", "provider", "heartbeat_interval_secs")
    name = _name(head, "name" if sectioned else "id", source)
    required, optional = _tools(top)
    output, warnings = _output(top.table("output")), []
    if name.lower() == CUSTODIAN:
        if required or optional:
            warnings.append("the Custodian acts through its plan alone, so its tools are left out")
        required, optional, output = (), (), replace(output, format="markdown")
    parameters = {
        "temperature": agent.number("temperature"),
        "max_tokens": agent.count("max_tokens"),
    }
    settings, requirements = _settings(top), [*map(_requirement, top.tables("requires"))]
    requirements += [
        Requirement("variable", s.variable) for s in settings if s.variable and s.required
    ]
    model, inline_prompt = agent.text("model"), agent.text("system_prompt")
    return Hand(
        name=name,
        source=source,
        description=" ".join(head.text("description").split()),
        enabled=head.flag("enabled", True),
        system=source.system.strip() or inline_prompt,
        schedule=_schedule(head) or (_schedule(top) if sectioned else None),
        triggers=_triggers(top.table("triggers")),
        required_tools=required,
        optional_tools=optional,
        requirements=tuple(requirements),
        gates=_gates(top.table("approval_gates"), required + optional),
        output=output,
        settings=settings,
        metrics=tuple(map(_metric, top.table("dashboard").tables("metrics"))),
        observe=head.choices("observe", ("cards", "commits")),
        max_open_cards=head.count("max_open_cards"),
        model="" if model.lower() == "default" else model,
        parameters={key: value for key, value in parameters.items() if value is not None},
        max_iterations=agent.count("max_iterations"),
        warnings=tuple(warnings),
    )


def _name(head: Table, key: str, source: HandFiles) -> str:
    if key == "id" and head.get("id") is None and head.get("name") is None:
        raise HandrailError('it names no Hand. Begin it with [hand] and then name = "...".')
    name = head.text(key) or Path(source.path).parent.name
    if not NAME.fullmatch(name):
        raise head.error(key, f'is "{name[:70]}". Use up to 64 letters, digits, - and _.')
    return name


def _tools(top: Table) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if isinstance(top.get("tools"), dict):
        tools = top.table("tools")
        required, optional = tools.texts("required"), tools.texts("optional")
    else:
        required, optional = (), top.texts("tools")
    needed = dict.fromkeys(map(our_tool, required))
    wished = dict.fromkeys(map(our_tool, optional))
    return tuple(needed), tuple(name for name in wished if name not in needed)


def _schedule(head: Table) -> Schedule | None:
    table, keys = head, ["schedule"]
    if isinstance(head.get("schedule"), dict):
        table, keys = head.table("schedule"), ["cron", "interval", "at"]
    timezone = table.text("timezone") or head.text("timezone")
    with table.reading("timezone"):
        timezone = zone_name(timezone)
    given = [key for key in keys if table.text(key)]
    if table is not head and len(given) != 1:
        raise head.error("schedule", "needs exactly one of cron, interval and at.")
    if not given:
        return None
    with table.reading(given[0]):
        return read_schedule(table.text(given[0]), timezone)


def _triggers(table: Table) -> Triggers:
    return Triggers(
        tuple(_inside(table, "files", pattern) for pattern in table.texts("files")),
        tuple(map(Status, table.choices("status", list(Status)))),
        tuple(map(Outcome, table.choices("outcome", list(Outcome)))),
    )


def _gates(table: Table, tools: tuple[str, ...]) -> tuple[Gate, ...]:
    gates = []
    for name in table.values:
        entry = table.table(name)
        action = entry.text("action") or name
        held = tuple(tool for tool in tools if names_tool(action, tool) or names_tool(name, tool))
        gate = Gate(
            name,
            action,
            entry.text("description") or name.replace("_", " "),
            "tool" if held else "delivery" if is_delivery(action) else "start",
            held,
            entry.number("auto_approve_after"),
        )
        gates.append(gate)
    return tuple(gates)


def _output(table: Table) -> Output:
    channels = table.texts("channel") + table.texts("channels")
    if any("://" in channel for channel in channels):
        raise table.error(
            "channel",
            "is a URL, and those hold tokens. Put it under [channels] in your settings, "
            "and give its name here.",
        )
    file_drop = table.text("file_drop")
    return Output(
        table.choice("format", EXTENSIONS, "markdown"),
        table.flag("dashboard", True),
        file_drop and _inside(table, "file_drop", file_drop),
        tuple(dict.fromkeys(channels)),
        table.flag("branch", True),
    )


def _inside(table: Table, key: str, text: str) -> str:
    path = PurePosixPath(text.replace("\\", "/"))
    leaves = path.is_absolute() or text.startswith("~") or ".." in path.parts
    if leaves or ".git" in map(str.lower, path.parts) or not text.isprintable():
        raise table.error(key, f'is "{text[:80]}". Give a path in the workspace, like "reports".')
    return str(path)


def _settings(top: Table) -> tuple[Setting, ...]:
    # By way of JSON, which has no dates and no infinity: those become text.
    written = json.dumps(top.table("parameters").values, default=str)
    parameters = json.loads(written, parse_constant=str)
    settings = {key: Setting(key, key, value) for key, value in parameters.items()}
    settings |= {each.key: each for each in map(_setting, top.tables("settings"))}
    return tuple(settings.values())


def _setting(table: Table) -> Setting:
    key = table.needed("key")
    kind = table.choice("setting_type", ("text", "select", "toggle"), "text")
    listed = table.get("options")
    if isinstance(listed, list) and all(isinstance(option, str) for option in listed):
        options = {value: value for value in table.texts("options")}
    else:
        options = dict(map(_option, table.tables("options")))
    if kind == "select" and not options:
        raise table.error("options", 'is missing. Add options = ["a", "b"].')
    secret = kind == "text" and _SECRET.search(key)
    return Setting(
        key,
        table.text("label") or key,
        table.flag("default", False) if kind == "toggle" else table.text("default"),
        table.text("description"),
        options if kind == "select" else {},
        table.flag("required", False),
        table.text("env_var") or (key.upper() if secret else ""),
    )


def _option(table: Table) -> tuple[str, str]:
    table.ignore("binary", "provider_env")
    return table.text("value"), table.text("label") or table.text("value")


def _requirement(table: Table) -> Requirement:
    table.ignore("key", "label", "description")
    kind = table.choice("requirement_type", _REQUIREMENTS, "binary")
    install = table.get("install")
    if isinstance(install, dict):
        install = next((install[each] for each in _INSTALLERS if each in install), "")
    return Requirement(
        "binary" if kind == "binary" else "variable",
        table.needed("check_value"),
        table.flag("optional", False),
        str(install or ""),
    )


def _metric(table: Table) -> Metric:
    key = table.needed("memory_key")
    return Metric(table.text("label") or key, key, table.text("format", "text").lower())


def _unknown_keys(top: Table) -> tuple[str, ...]:
    warnings = []
    for key, meant in top.unknown():
        if key.startswith("parameters."):
            continue
        if meant == "approval_gates" or key.lower().endswith("gates"):
            # To carry on would be to run without the gates.
            raise HandrailError(f"{key} is not known. Put gates under [approval_gates].")
        warnings.append(f"{key} is not known and is ignored{meant and f'; did you mean {meant}?'}")
    return tuple(warnings)
