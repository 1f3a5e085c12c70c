"""Which model, on which endpoint, the settings mean."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from handrail.core.base.redaction import keep_secret
from handrail.core.model.types import Misconfigured
from handrail.core.settings.schema import Endpoint, Settings

OPENAI = "api.openai.com"
ANTHROPIC = "api.anthropic.com"
OPENROUTER = "openrouter.ai"
DEEPSEEK = "api.deepseek.com"
GEMINI = "generativelanguage.googleapis.com"

_ROUTES = {"/chat/completions": "chat", "/responses": "responses", "/messages": "messages"}
_SECRET = re.compile("auth|key|token|secret|cookie", re.I)


@dataclass(frozen=True)
class Target:
    name: str  # as the settings give it
    model: str  # as the endpoint knows it
    table: str  # the endpoint's name in the settings; empty for the default one
    url: str  # with no query or password, so it may be shown
    endpoint: Endpoint = field(repr=False)
    key: str = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def root(self) -> str:
        """Where a server has its own routes, beside those of the wire formats."""
        return self.url.removesuffix("/v1")

    @property
    def wire(self) -> str:
        """The format that the settings or the URL's ending ask for, or else `auto`."""
        path = urlsplit(self.endpoint.url.strip()).path.rstrip("/")
        named = next((wire for route, wire in _ROUTES.items() if path.endswith(route)), "auto")
        return named if self.endpoint.wire == "auto" else self.endpoint.wire

    @property
    def hosted(self) -> bool:
        return self.host in (OPENAI, ANTHROPIC, OPENROUTER, DEEPSEEK, GEMINI)

    @property
    def nearby(self) -> bool:
        """On this machine or its network."""
        try:
            return not ipaddress.ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith((".local", ".lan", ".internal"))

    def setting(self, key: str) -> str:
        """Where a person changes this endpoint's `url` or `key`, or another of its settings."""
        if key == "key" and self.endpoint.key_env:
            return self.endpoint.key_env
        if self.table:
            return f"endpoints.{self.table}.{key}"
        variable = {"url": "OPENAI_BASE_URL", "key": "OPENAI_API_KEY"}.get(key)
        return f"{variable} or endpoint.{key}" if variable else f"endpoint.{key}"


def model_name(settings: Settings, role: str) -> str:
    name = settings.models.get(role) or settings.model
    if not name:
        raise Misconfigured(
            f"No model is set for the {role}. Set HANDRAIL_MODEL, or run `handrail` to set one up."
        )
    return name


def find_target(settings: Settings, name: str) -> Target:
    # Model names have colons of their own, as in qwen3:8b, so only a known prefix is an endpoint.
    table, _, model = name.partition(":")
    if not (model and table in settings.endpoints):
        table, model = "", name
    endpoint = settings.endpoints[table] if table else settings.endpoint
    key = endpoint.key.strip()
    keep_secret([key, *(v for name, v in endpoint.headers.items() if _SECRET.search(name))])
    url = endpoint.url.strip() or (f"https://{OPENAI}/v1" if key and not table else "")
    target = Target(name, model, table, _base(url), endpoint, key)
    if not url:
        raise Misconfigured(f"No endpoint is set for {name}. Set {target.setting('url')}.")
    if not target.url:
        raise Misconfigured(
            f"The endpoint of {name} is not a URL such as http://localhost:11434/v1. "
            f"Correct {target.setting('url')}."
        )
    if not (key.isascii() and key.isprintable()):
        raise Misconfigured(
            f"The key for {target.url} has characters that no key has. "
            f"Copy it again into {target.setting('key')}."
        )
    for header, value in endpoint.headers.items():
        if not (re.fullmatch(r"[\w-]+", header, re.A) and value.isascii() and value.isprintable()):
            raise Misconfigured(f"{target.setting('headers')} has characters that no header has.")
    return target


def _base(url: str) -> str:
    """The address that paths are added to, or nothing if `url` is not one."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return ""
    except ValueError:
        return ""
    if " " in url or not url.isprintable():
        return ""
    path = parts.path.rstrip("/")
    for route in _ROUTES:
        path = path.removesuffix(route)
    if not path and parts.hostname in (OPENAI, ANTHROPIC):
        path = "/v1"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
