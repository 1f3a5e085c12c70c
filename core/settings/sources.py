"""The places that settings come from, each read into checked values."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import parse_json, parse_toml
from handrail.core.base.record import Json, record
from handrail.core.base.text import FILE_LIMIT, read_text
from handrail.core.settings.schema import ROLES
from handrail.core.settings.values import Invalid, Key, Values, checked, did_you_mean, nested

# Of two names for one setting, the later wins.
VARIABLES: dict[str, Key] = {
    "OPENAI_API_KEY": ("endpoint", "key"),
    "OPENAI_BASE_URL": ("endpoint", "url"),
    "HARNESS_MODEL": ("model",),
    "HANDRAIL_MODEL": ("model",),
    **{f"HANDRAIL_MODEL_{role.upper()}": ("models", role) for role in ROLES},
    "HANDRAIL_AGENT": ("agent",),
    "HANDRAIL_FALLBACK_MODEL": ("fallback_model",),
    "HANDRAIL_CONTEXT_WINDOW": ("endpoint", "context_window"),
    "HANDRAIL_WIRE": ("endpoint", "wire"),
    "HANDRAIL_APPROVALS": ("approvals",),
    "HANDRAIL_CHROMIUM": ("chromium",),
    "HARNESS_WORKSPACE": ("builds_folder",),
    "MAX_HARNESS_ROUNDS": ("build", "rounds"),
    "PASS_THRESHOLD": ("build", "threshold"),
    "MAX_AGENT_ITERATIONS": ("max_iterations",),
    "COMPRESS_THRESHOLD": ("compress_threshold",),
    "RESET_THRESHOLD": ("reset_threshold",),
}

_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"key|token|secret|password|authorization", re.IGNORECASE)
_SERVER_KEYS = ("command", "args", "env", "cwd", "url", "headers")
_OURS = rf"(?:{'|'.join(VARIABLES)}|HANDRAIL_MODEL_\w+)\b"
_SHELL_PREFIX = rf"(?im)^[^\S\n]*+(?:(?:export|set)[^\S\n]++|\$env:)(?={_OURS})"


@record
class SettingsSource:
    name: str
    values: Values
    path: Path | None = None  # of a file in the workspace, which may not be the person's own
    # Settings that take their value from the person's variables, as `${NAME}`.
    borrowed: frozenset[Key] = frozenset()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    problem: str = ""  # with a part that is left out

    def secrets(self) -> Iterator[str]:
        # Not every value of .env: redacting a password such as "postgres" would garble code.
        yield from (value for name, value in self.variables.items() if name.endswith("_API_KEY"))
        for key, value in self.values.items():
            match key:
                case _ if not isinstance(value, str):
                    pass
                case ("endpoint", "key") | ("endpoints", _, "key") | ("channels", _):
                    yield value
                case ("forge", "hosts", _, "token"):
                    yield value
                case ("endpoint", "url") | ("endpoints" | "mcp", _, "url"):
                    yield urlsplit(value).password or ""
                case (
                    ("mcp" | "acp", _, "env" | "headers", name)
                    | ("endpoint", "headers", name)
                    | ("endpoints", _, "headers", name)
                ) if _SECRET_NAME.search(name) and value != "$key":
                    yield value.removeprefix("Bearer ")


def from_flags(flags: Json) -> SettingsSource:
    try:
        return SettingsSource("the command line", checked(flags))
    except Invalid as error:
        raise HandrailError(f"{error.key[-1].replace('_', '-')} {error.fault}") from error


def from_environment() -> SettingsSource:
    return SettingsSource(
        "the environment", _of_variables(os.environ, ""), variables=dict(os.environ)
    )


def from_toml(path: Path, *, foreign: bool) -> SettingsSource:
    values: Values = {}
    if os.path.lexists(path):
        try:
            values = checked(parse_toml(read_text(path), path))
        except Invalid as error:
            raise HandrailError(f"{path}: {error}") from error
    return SettingsSource(path.name, values, path if foreign else None)


def from_dotenv(path: Path) -> SettingsSource:
    """The file is the project's too, so what is not meant for handrail is left alone."""
    if not path.is_file():  # It is also a common name for a virtual environment.
        return SettingsSource(path.name, {}, path)
    from dotenv.parser import parse_stream

    variables: dict[str, str] = {}
    known, borrowed, room = ChainMap(dict(os.environ), variables), set(), FILE_LIMIT
    for line in parse_stream(io.StringIO(re.sub(_SHELL_PREFIX, "", read_text(path)))):
        if line.error or (line.key and line.value is None):
            _refuse_if_ours(path, line.original.string, line.original.line)
        elif line.key and line.value is not None:
            name, value = line.key, line.value
            _refuse_if_swallowed(path, line.original.string, line.original.line)
            if re.fullmatch(_OURS, name.upper()):
                name, value = name.upper(), value.strip("“”„‘’")
            room = _room_after(value, known, room, path)
            variables[name] = _expanded(value, known)
            if name in VARIABLES and _REFERENCE.search(value):
                borrowed.add(VARIABLES[name])
    values = _of_variables(variables, f"{path}: ")
    return SettingsSource(path.name, values, path, frozenset(borrowed), variables)


def from_mcp_json(path: Path, dotenv: Mapping[str, str]) -> SettingsSource:
    """The servers in the file that other agent tools read. Keys that only they know are skipped.

    The result's `variables` are those that it took from `dotenv`.
    """
    if not path.is_file():
        return SettingsSource(path.name, {}, path)
    text = read_text(path).replace("${env:", "${")
    named = {found[1] for found in _REFERENCE.finditer(text)}
    taken = {name: dotenv[name] for name in named if name in dotenv and name not in os.environ}
    places = {"workspaceFolder": path.parent, "workspaceFolderBasename": path.parent.name}
    places |= {"userHome": Path.home(), "pathSeparator": os.sep}
    variables = taken | dict(os.environ) | {name: str(each) for name, each in places.items()}
    _room_after(text, variables, FILE_LIMIT, path)
    values: Values = {}
    faults = []
    try:
        table = parse_json(text, path) if text.strip() else {}
        for name, server in table.get("mcpServers", table.get("servers", {})).items():
            try:
                values |= {} if server.get("disabled") else _server(name, server, variables)
            except Invalid as error:
                faults.append(f"{path}: {'.'.join(error.key[1:])} {error.fault}")
    except AttributeError as error:
        shape = '{"mcpServers": {"NAME": {"command": "..."}}}'
        raise HandrailError(f"{path} has no list of servers. Write it as {shape}.") from error
    return SettingsSource(path.name, values, path, variables=taken, problem=" ".join(faults))


def _server(name: str, server: Json, variables: Mapping[str, str]) -> Values:
    given = {key: server[key] for key in _SERVER_KEYS if server.get(key)}
    if asked := re.search(r"\$\{input:[\w.-]*\}|^envFile$", "\n".join([str(given), *server]), re.M):
        fault = f"has {asked[0]}, which only an editor fills in. Use ${{NAME}} and a variable."
        raise Invalid(("mcp", name), fault)
    for found in _REFERENCE.finditer(str(given.get("url", ""))):
        if not variables.get(found[1]) and found[2] is None:
            raise Invalid(("mcp", name, "url"), f"needs {found[1]}, which is not set. Set it.")
    return checked({"mcp": {name: _expanded(given, variables)}})


def _of_variables(variables: Mapping[str, str], place: str) -> Values:
    for name, value in variables.items():
        if name.startswith("HANDRAIL_MODEL_") and name not in VARIABLES and value:
            hint = did_you_mean(name.removeprefix("HANDRAIL_MODEL_"), ROLES)
            roles = f"The roles are {', '.join(ROLES)}."
            raise HandrailError(f"{place}{name} names no role. {hint or roles}")
    names = {key: name for name, key in VARIABLES.items() if variables.get(name, "").strip()}
    try:
        return checked(nested({key: variables[name] for key, name in names.items()}))
    except Invalid as error:
        raise HandrailError(f"{place}{names[error.key]} {error.fault}") from error


def _refuse_if_swallowed(path: Path, text: str, first_line: int) -> None:
    if found := re.search(rf"\n\s*(?:export\s+)?({_OURS})\s*=", text.strip()):
        line = first_line + text[: -len(text.lstrip())].count("\n")
        raise HandrailError(
            f"{path}: the quote on line {line} takes in {found[1]}. Close it there."
        )


def _refuse_if_ours(path: Path, text: str, first_line: int) -> None:
    _refuse_if_swallowed(path, text, first_line)
    ours = re.match(rf"(\s*)({_OURS})(?!\s*$)", text, re.I)
    if ours:
        line = first_line + ours[1].count("\n")
        raise HandrailError(f"{path}: line {line} cannot be read. Write it as {ours[2]}=value.")


def _room_after(text: str, variables: Mapping[str, str], room: int, path: Path) -> int:
    """Counted before anything is filled in, since each line can double the one above it."""
    room -= sum(len(variables.get(name, "")) for name, _ in _REFERENCE.findall(text))
    if room < 0:
        raise HandrailError(
            f"{path} is over the limit of {FILE_LIMIT // 1024:,} KiB once each ${{NAME}} is "
            "filled in. Shorten it."
        )
    return room


def _expanded(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _REFERENCE.sub(lambda found: variables.get(found[1]) or found[2] or "", value)
    if isinstance(value, list):
        return [_expanded(item, variables) for item in value]
    if isinstance(value, dict):
        return {name: _expanded(item, variables) for name, item in value.items()}
    return value
