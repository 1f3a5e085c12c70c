"""Joins the sources of settings, and keeps the result fresh while handrail runs."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from urllib.parse import urlsplit

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import folded, mended_toml
from handrail.core.base.record import Json, record
from handrail.core.base.redaction import keep_secret, redact
from handrail.core.base.text import any_case, read_text, write_text
from handrail.core.base.workspace import Workspace, config_home
from handrail.core.settings import sources
from handrail.core.settings.schema import Endpoint, Settings
from handrail.core.settings.sources import SettingsSource
from handrail.core.settings.untrusted import without_trust
from handrail.core.settings.values import Invalid, Key, Values, built, checked, dotted, nested

OPENAI_URL = "https://api.openai.com/v1"

# These belong to the workspace or hold secrets, so a card always takes them as they are now.
_NEVER_KEPT = ("mcp", "acp", "forge", "channels", "notify", "screen", "diagnostics", "daily_budget")
_CONNECTION = ("model", "models", "fallback_model", "endpoint", "endpoints")
_AGENTS = ("agent", "agents")

_Stamps = dict[Path, tuple[int, int, int]]


@record
class Reading:
    settings: Settings
    held_back: tuple[str, ...] = ()  # a line for each untrusted file, naming what does not apply
    problem: str = ""  # why a file is not in use as it is now
    destinations: tuple[str, ...] = ()  # a line for each endpoint that an untrusted file chose
    untrusted_checks: tuple[str, ...] = ()  # the `project.checks` that wait for trust


def user_config() -> Path:
    return any_case(config_home() / "config.toml")


def load_settings(workspace: Workspace, flags: Json | None = None) -> Settings:
    """The present settings. `flags` has the shape of handrail.toml. Raises HandrailError."""
    return read_settings(workspace, flags).settings


def read_settings(workspace: Workspace, flags: Json | None = None) -> Reading:
    root, problem = workspace.root, ""
    toml_file, dotenv_file, mcp_file = trust.settings_files(workspace)
    exported = sources.from_environment()
    keep_secret(exported.secrets())
    user = sources.from_toml(user_config(), foreign=False)
    dotenv = sources.from_dotenv(dotenv_file)
    try:
        servers = sources.from_mcp_json(mcp_file, dotenv.variables)
        problem = servers.problem
    except HandrailError as error:  # Other tools own that file too, so it does not stop this one.
        servers, problem = SettingsSource(mcp_file.name, {}), str(error)
    project = sources.from_toml(toml_file, foreign=True)
    stronger = [exported, sources.from_flags(flags or {})]

    files = [servers, project, dotenv]
    vouched = [each for each in files if each.path and trust.is_trusted(workspace, each.path)]
    if servers.variables and dotenv not in vouched:  # .env would choose what runs, and where.
        vouched = [each for each in vouched if each is not servers]
    found, held_back = [], []
    for source in files:
        keep_secret(source.secrets())
        # Even an untrusted .env is where people keep their own key.
        beside = [each if each in vouched else _keys(each) for each in files if each is not source]
        theirs = [user, *beside, *stronger]
        allowed = source if source in vouched else without_trust(source, theirs, root)
        if held := _held_back(source, allowed, stronger):
            held_back.append(f"{source.name}: {', '.join(held)}")
        if source is dotenv and source in vouched:  # The same variable, exported, is stronger.
            allowed = replace(source, values=source.values | _keys(exported).values)
        found.append(allowed)
    # A key_env that the person wrote may name a variable of .env, which gives nothing away.
    variables = {**dotenv.variables, **os.environ}
    values = _joined([user, *found, *stronger], variables)
    keep_secret(user.secrets())
    keep_secret(SettingsSource("", values).secrets())
    strangers = [each for each, file in zip(found, files, strict=True) if file not in vouched]
    chosen = _destinations(strangers, [user, *vouched, *stronger], values)
    checks = () if project in vouched else tuple(project.values.get(("project", "checks"), ()))
    return Reading(built(nested(values)), tuple(held_back), problem, tuple(chosen), checks)


def settings_of_flags(flags: Json) -> Reading:
    """The defaults, with only these flags on top."""
    return Reading(built(nested(sources.from_flags(flags).values)))


def environment(workspace: Workspace) -> dict[str, str]:
    """This process's variables, over those of the workspace's .env if that is trusted."""
    _, path, _ = trust.settings_files(workspace)
    saved = sources.from_dotenv(path).variables if trust.is_trusted(workspace, path) else {}
    return {**saved, **os.environ}


class LiveSettings:
    """The present settings, read again when a file changes. Any thread may ask, and often."""

    def __init__(self, workspace: Workspace, read: Callable[[], Reading]) -> None:
        """Raises HandrailError. From here on, a bad edit leaves the last good settings in use."""
        self._read = read
        self._workspace = workspace
        self._folders = [config_home(), workspace.root]
        self._listed: _Stamps | None = None
        self._paths: list[Path] = []
        self._guard = threading.Lock()
        self._seen = self._stamps()
        self._reading = read()

    def read(self) -> Reading:
        with self._guard:
            if (stamps := self._stamps()) != self._seen:
                self._seen = stamps
                try:
                    self._reading = self._read()
                except HandrailError as error:
                    self._reading = replace(self._reading, problem=str(error))
            return self._reading

    def _stamps(self) -> _Stamps:
        # A name can have any letter case, and is looked for again only when a folder has changed.
        if (listed := _stamps_of(self._folders)) != self._listed:
            workspace, self._listed = self._workspace, listed
            self._paths = [user_config(), trust.store(workspace), *trust.settings_files(workspace)]
        return _stamps_of(self._paths)


def _stamps_of(paths: Sequence[Path]) -> _Stamps:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            found = path.stat()
            stamps[path] = (found.st_ino, found.st_ctime_ns, found.st_size)
    return stamps


def kept(settings: Settings) -> Json:
    """What a new card keeps, for `commands.create`. It holds no secret."""
    table = {name: value for name, value in asdict(settings).items() if name not in _NEVER_KEPT}
    for endpoint in (table["endpoint"], *table["endpoints"].values()):
        del endpoint["key"], endpoint["key_env"], endpoint["headers"]
    stored: Json = redact(table)
    return stored


def card_settings(kept: Json, present: Settings) -> Settings:
    """A card's settings: what it kept, with the keys that its URLs have now."""
    if not kept.get("model") and not kept.get("models"):  # It was made before any set-up.
        unset = [*_CONNECTION, *(name for name in _AGENTS if not kept.get(name))]
        kept = {name: value for name, value in kept.items() if name not in unset}
    else:
        kept = {"agent": "", "agents": {}} | kept  # A release without them kept neither.
    card = built(kept)
    now = [present.endpoint, *present.endpoints.values()]
    changes = {name: getattr(card, name) for name in kept if name in Settings.__annotations__}
    if "endpoint" in changes:
        changes["endpoint"] = _with_key(card.endpoint, now)
    changes["endpoints"] = present.endpoints | {
        name: _with_key(endpoint, [present.endpoints.get(name, present.endpoint), *now])
        for name, endpoint in card.endpoints.items()
    }
    return replace(present, **changes)


def reconnected(old: Json, present: Settings) -> Json:
    """What a card kept, pointed at the present endpoints and models."""
    return old | {name: value for name, value in kept(present).items() if name in _CONNECTION}


def overridden(old: Json, flags: Json) -> Json:
    """What a card kept, with flags on top."""
    return _merged(old, nested(sources.from_flags(flags).values))


def save_user_settings(changes: Json) -> Path:
    """Put settings in the user's config file, which only they can read. Its comments stay."""
    return save_settings(user_config().resolve(), changes, mode=0o600)


def save_settings(path: Path, changes: Json, *, mode: int = 0o666) -> Path:
    import tomlkit

    try:
        values = checked(changes)
        text = read_text(path) if path.exists() else ""
        try:
            document = tomlkit.parse(text)
        except tomlkit.exceptions.ParseError:
            document = tomlkit.parse(mended_toml(text))
        for (*tables, name), value in values.items():
            table = document
            for each in tables:
                table = table.setdefault(_as_written(each, table), {})
            table[_as_written(name, table)] = value
        write_text(path, tomlkit.dumps(document), mode=mode)
    except Invalid as error:
        raise HandrailError(f"{error.key[-1]} {error.fault}") from error
    except tomlkit.exceptions.TOMLKitError as error:
        raise HandrailError(f"{path} is not valid TOML: {error}. Fix that line.") from error
    except OSError as error:
        raise HandrailError(f"Cannot write {path}: {error.strerror}. Check its folder.") from error
    return path


def same_url(one: str, other: str) -> bool:
    return (one or OPENAI_URL).rstrip("/") == (other or OPENAI_URL).rstrip("/")


def _as_written(name: str, table: Mapping[str, object]) -> str:
    return next((key for key in table if folded(key) == name), name)


def _joined(layers: Sequence[SettingsSource], variables: Mapping[str, str]) -> Values:
    values = {key: value for layer in layers for key, value in layer.values.items()}
    for layer in layers:  # Headers, like a key, are for the URL written beside them.
        for place, url in _urls(layer):
            for name in () if same_url(url, values[place]) else layer.values:
                if name[:-1] == (*place[:-1], "headers") and values.get(name) == layer.values[name]:
                    del values[name]
    for endpoint in {key[:-1] for key in values if _is_credential(key)}:
        key, variable = _credential(endpoint, values.get((*endpoint, "url"), ""), layers)
        values[(*endpoint, "key")] = key or variables.get(variable, "").strip()
        values[(*endpoint, "key_env")] = variable
    return values


def _credential(endpoint: Key, url: str, layers: Sequence[SettingsSource]) -> tuple[str, str]:
    """A key, even an empty one, is for the URL written beside it. One with no URL fills in."""
    paired = lone = None
    for layer in layers:
        named, key, variable = (
            layer.values.get((*endpoint, name), "") for name in ("url", "key", "key_env")
        )
        if not named and (key or variable):
            lone = key, variable
        elif named and same_url(named, url) and (variable or (*endpoint, "key") in layer.values):
            paired = key, variable
    return paired or lone or ("", "")


def _of_endpoint(key: Key, *names: str) -> bool:
    depth = {"endpoint": 2, "endpoints": 3}.get(key[0])
    return len(key) == depth and key[-1] in names


def _is_credential(key: Key) -> bool:
    return _of_endpoint(key, "key", "key_env")


def _keys(source: SettingsSource) -> SettingsSource:
    values = source.values.items()
    return replace(source, values={key: value for key, value in values if _is_credential(key)})


def _held_back(
    source: SettingsSource, allowed: SettingsSource, stronger: Sequence[SettingsSource]
) -> list[str]:
    moot = {key for each in (allowed, *stronger) for key in each.values}
    held = (
        key[:2] if key[0] in ("mcp", "acp") else key for key in source.values if key not in moot
    )
    return [dotted(key) for key in dict.fromkeys(held)]


def _destinations(
    strangers: Sequence[SettingsSource], own: Sequence[SettingsSource], values: Values
) -> Iterator[str]:
    """The hosts that are in use on no word but an untrusted file's."""
    known = [OPENAI_URL, *(url for each in own for _, url in _urls(each))]
    for source in strangers:
        for key, url in _urls(source):
            if values[key] == url and not any(same_url(url, each) for each in known):
                host = urlsplit(url).netloc.rpartition("@")[2]
                yield f"{source.name} sends your prompts and code to {host}"


def _urls(source: SettingsSource) -> list[tuple[Key, str]]:
    values = source.values.items()
    return [(key, value) for key, value in values if _of_endpoint(key, "url")]


def _with_key(endpoint: Endpoint, present: Sequence[Endpoint]) -> Endpoint:
    for now in present:
        # A password in a URL is redacted in the journal.
        if same_url(endpoint.url, redact(now.url)):
            return replace(endpoint, url=now.url, key=now.key, headers=now.headers)
    return endpoint


def _merged(below: Json, above: Json) -> Json:
    return below | {
        name: _merged(below.get(name, {}), value) if isinstance(value, dict) else value
        for name, value in above.items()
    }
