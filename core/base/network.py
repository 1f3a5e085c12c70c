"""HTTP clients that honour the person's proxies and certificates, and say when those are wrong."""

import os
import ssl
from collections.abc import AsyncIterator, Callable
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from handrail.core.base.errors import HandrailError

if TYPE_CHECKING:
    from httpx2 import AsyncClient, Response

MESSAGE_BYTES = 32 * 1024 * 1024  # of an answer, or of one event of a stream

LOGIN_FIX = "Give the proxy's login in {variable}, as http://USER:PASSWORD@HOST:PORT"

_CERTIFICATE_FIXES = {  # by OpenSSL's code
    9: "Check this machine's clock",
    10: "Renew it, or check this machine's clock",
    62: "Put the name that its certificate has in the URL",
    64: "Put the name that its certificate has in the URL",
}
_TRUST_FIX = "To trust it, export SSL_CERT_FILE with a PEM file that holds it or its authority"


class Obstacle(HandrailError):
    """Why there is no connection. One that is `lasting` takes a person to remove."""

    def __init__(self, said: str, fix: str = "", *, lasting: bool = True) -> None:
        super().__init__(f"{said}. {fix}." if fix else f"{said}.")
        self.said = said
        self.fix = fix  # empty if the server itself is not there
        self.lasting = lasting


class TooLarge(HandrailError):
    def __init__(self) -> None:
        super().__init__(f"its answer is over the limit of {MESSAGE_BYTES >> 20} MiB")


def open_client(
    url: str, make: "Callable[..., AsyncClient] | None" = None, **options: Any
) -> "AsyncClient":
    """A client for `url` that follows no redirect. Raises Obstacle, and its reads TooLarge."""
    import httpx2

    local = _is_loopback(url)  # which no proxy can reach
    if local and urlsplit(url).scheme == "http":
        trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        trusted = _certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    options |= {"follow_redirects": False, "event_hooks": {"response": [_limit_size]}}
    try:
        return (make or httpx2.AsyncClient)(verify=trusted, trust_env=not local, **options)
    except (ValueError, ImportError, httpx2.InvalidURL) as error:
        # Its own words could hold the proxy's password.
        names = " or ".join(_proxy_variables("https", "http", "all")) or "the system's settings"
        fix = "Write it as http://HOST:PORT"
        if isinstance(error, ImportError):
            fix = "For SOCKS, install the socksio package beside handrail"
        raise Obstacle(f"the proxy in {names} is unusable", fix) from None


def obstacle(error: BaseException, url: str) -> Obstacle | None:
    """What stopped a client's request to `url`. None if it did get a connection."""
    import httpx2

    if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return None
    root, proxy = _root_cause(error), _proxy_for(url)
    if isinstance(root, ssl.SSLCertVerificationError):
        fix = _CERTIFICATE_FIXES.get(root.verify_code, _TRUST_FIX)
        return Obstacle(f"its certificate is not trusted: {root.verify_message.rstrip('.')}", fix)
    if getattr(root, "reason", "") in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return Obstacle("it does not speak TLS", "Use a URL that begins with http://")
    said = str(root) if isinstance(root, OSError) and str(root) else "no answer"
    if isinstance(root, ConnectionError) and root.errno:
        said = os.strerror(root.errno).lower()
    if isinstance(error, httpx2.ProxyError):
        said = str(error)
    if not proxy:
        return Obstacle(said, lasting=False)
    if said.startswith("407"):
        return Obstacle(f"its proxy says {said}", LOGIN_FIX.format(variable=proxy))
    fix = f"Check the proxy in {proxy}, or add {urlsplit(url).hostname} to NO_PROXY"
    return Obstacle(f"by way of a proxy: {said}", fix, lasting=False)


def _root_cause(error: BaseException) -> BaseException:
    """The deepest one, since "All connection attempts failed" says nothing."""
    while not isinstance(error, ssl.SSLError) and (inner := error.__cause__ or error.__context__):
        error = inner.exceptions[0] if isinstance(inner, BaseExceptionGroup) else inner
    return error


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or (host.startswith("127.") and host[-1].isdigit())


def _proxy_variables(*schemes: str) -> list[str]:
    names = (name for scheme in schemes for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY"))
    return [name for name in names if os.environ.get(name)]


def _proxy_for(url: str) -> str:
    """The variable that sends `url` through a proxy, if one does."""
    from urllib.request import proxy_bypass

    parts = urlsplit(url)
    names = _proxy_variables(parts.scheme, "all")
    direct = not names or _is_loopback(url) or proxy_bypass(parts.netloc.rpartition("@")[2])
    return "" if direct else names[0]


@cache
def _certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Those that the variables name, or the system's. Loading takes longer than many steps do."""
    from httpx2 import create_ssl_context

    try:
        return create_ssl_context()
    except OSError:
        said = f"no certificate can be read from {file or folder}"
        raise Obstacle(said, "Name a PEM file in SSL_CERT_FILE, or unset it") from None


async def _limit_size(response: "Response") -> None:
    """The SDKs read an answer that is no stream, and any error, into memory whole."""
    if response.is_success and "event-stream" in response.headers.get("content-type", ""):
        return
    chunks = response.aiter_bytes

    async def limited(chunk_size: int | None = None) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks(chunk_size):
            if (size := size + len(chunk)) > MESSAGE_BYTES:
                raise TooLarge
            yield chunk

    # In place of the method and not of the stream, so that what counts is the unpacked size.
    response.aiter_bytes = limited  # type: ignore[method-assign,assignment]
