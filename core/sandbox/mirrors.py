"""Where the person's own settings send downloads: their mirrors, and their proxy."""

import os
import re
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import headline
from handrail.core.sandbox.environment import MIRROR_VARIABLES
from handrail.core.sandbox.toolchains import mirror_settings

_URL = re.compile(r"https?://(?:[^/\s@\"'<]*@)?(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?", re.I)
_NO_ADDRESS = re.compile(
    r"""^\s*[#;].*|(?:xmlns[\w:]*|schemaLocation)="[^"]*"|.*proxy\s*=.*""", re.M
)
_USUAL_PORTS = (80, 443)


def host_name(host: str, port: int = 443) -> str:
    """How a host is named in a rule and to a person."""
    host = host.lower().rstrip(".").strip("[]")
    host = "localhost" if host in ("127.0.0.1", "::1") else f"[{host}]" if ":" in host else host
    return host if port in _USUAL_PORTS else f"{host}:{port}"


def read_host(text: str) -> str:
    """The name of a host that was given bare or as a URL, or nothing if it is neither."""
    found = _URL.match(text if "://" in (text := text.strip()) else f"https://{text}")
    if not found or found.string[found.end() :][:1] not in ("", "/"):
        return ""
    port = int(found[2] or 443)
    return host_name(found[1], port) if port < 65536 else ""


def checked_host(text: str) -> str:
    if not (host := read_host(text)):
        raise HandrailError(f"“{headline(text)}” is no host. Give a name, NAME:PORT or a URL.")
    return host


def mirrors() -> set[str]:
    texts = [
        *(os.environ.get(name, "") for name in MIRROR_VARIABLES),
        *mirror_settings(Path.home()),
    ]
    found = _URL.findall(_NO_ADDRESS.sub("", "\n".join(texts)))
    return {host_name(host, int(port or 443)) for host, port in found}


def outer_proxy(scheme: str, host: str, port: int) -> SplitResult | None:
    """The person's proxy for a host, if they have one."""
    from urllib.request import getproxies_environment, proxy_bypass

    proxies = getproxies_environment()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or host_name(host) == "localhost" or proxy_bypass(f"{host}:{port}"):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")
