"""A sandbox's way out: an HTTP proxy on its loopback, run by the engine, for hosts by name."""

import asyncio
import base64
import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from handrail.core.sandbox.mirrors import host_name, outer_proxy, read_host
from handrail.core.sandbox.relay import CHUNK, answer_each

PORT = 28_128
CONNECT_SECONDS = 30.0
MOST_NAMED = 20

_THIS_MACHINE = ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "::/127", "fe80::/10")
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
_HOP_HEADERS = ("proxy-", "connection:", "keep-alive:", "host:")

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class _Refusal(Exception):
    pass


class Proxy:
    """`allowed` gives the hosts that may be reached, and is asked anew for each connection."""

    def __init__(self, allowed: Callable[[], Collection[str]]) -> None:
        self.allowed = allowed
        self.learning = False  # any public host may be reached
        self.reached: set[str] = set()  # those that were reached while it was
        self._refused: dict[str, bool] = {}

    def take_refused(self) -> list[str]:
        """The hosts that were refused since the last call."""
        refused, self._refused = self._refused, {}
        return list(refused)

    async def serve(self, listener: socket.socket) -> None:
        """Until cancelled."""
        await answer_each(listener, self._answer)

    async def _answer(self, client: socket.socket) -> None:
        near = await asyncio.open_connection(sock=client)
        try:
            head = (await near[0].readuntil(b"\r\n\r\n")).decode("latin-1")
            await self._carry(near, *head.rstrip("\r\n").split("\r\n"))
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            pass
        finally:
            near[1].close()

    async def _carry(self, near: Stream, request: str, *headers: str) -> None:
        method, target, version = request.split(" ")
        tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if tunnel else target)
        host, port = url.hostname or "", url.port or (443 if tunnel else 80)
        name, outer = host_name(host, port), outer_proxy(url.scheme, host, port)
        if read_host(name) != name:
            raise ValueError(name)
        try:
            far = await asyncio.wait_for(self._reach(host, port, outer), CONNECT_SECONDS)
        except _Refusal:
            if len(self._refused) < MOST_NAMED:
                self._refused[name] = True
            return await _reply(near, 403, f"The sandbox does not allow the host {name}")
        except OSError as error:
            why = str(error) or "no answer"
            return await _reply(near, 502, f"Cannot connect to {name}: {why}")
        where = url.netloc.rpartition("@")[2]
        kept = [each for each in headers if not each.lower().startswith(_HOP_HEADERS)]
        if tunnel and not outer:
            near[1].write(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            # One request to a connection, so that the next is checked too.
            path = target if outer else url._replace(scheme="", netloc="").geturl() or "/"
            lines = [f"{method} {path} {version}", f"Host: {where}", *_login(outer)]
            lines += [] if tunnel else [*kept, "Connection: close"]
            far[1].write("\r\n".join([*lines, "", ""]).encode("latin-1"))
        sending = asyncio.create_task(_pump(near[0], far[1]))
        try:
            if not tunnel:
                await _pass_head(far[0], near[1])
            await _pump(far[0], near[1])
        finally:
            sending.cancel()
            far[1].close()

    async def _reach(self, host: str, port: int, outer: SplitResult | None) -> Stream:
        name = host_name(host, port)
        named = name in self.allowed()
        if not (named or self.learning):
            raise _Refusal  # before any look-up, which could itself carry a message out
        addresses = [] if named and outer else await _addresses(host)
        if not (addresses or outer):
            raise OSError("its name does not resolve")
        private = any(map(is_private, addresses))
        if private and not named:
            raise _Refusal
        if self.learning and not private:
            self.reached.add(name)
        if outer and outer.scheme not in ("http", "https"):
            raise OSError(f"your proxy speaks {outer.scheme}, and only HTTP is supported")
        if outer:
            secure = outer.scheme == "https"
            port = outer.port or (443 if secure else 80)
            return await asyncio.open_connection(outer.hostname, port, ssl=secure or None)
        for address in addresses[:-1]:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, port), 5)
        return await asyncio.open_connection(addresses[-1], port)


async def leads_inside(name: str) -> bool:
    """Whether a host's name stands for this machine or its local network."""
    return any(map(is_private, await _addresses(urlsplit(f"//{name}").hostname)))


async def _addresses(host: str | None) -> list[str]:
    with suppress(OSError, UnicodeError):
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return [str(each[4][0]) for each in found]
    return []


def is_private(address: str) -> bool:
    """Whether it is this machine's or its local network's."""
    found = ip_address(address.partition("%")[0])
    found = getattr(found, "ipv4_mapped", None) or found
    return any(found in ip_network(each) for each in (*_THIS_MACHINE, *_PRIVATE))


def proxy_variables(home: Path, *, own_loopback: bool) -> dict[str, str]:
    """Without `own_loopback`, a request for localhost comes to the proxy too."""
    names = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"]
    names += ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"]
    java = " ".join(f"-D{s}.proxyHost=127.0.0.1 -D{s}.proxyPort={PORT}" for s in ("http", "https"))
    java += f" -Duser.home={home}" * (" " not in str(home))  # Java does not read HOME.
    direct = "localhost,127.0.0.1,::1,0.0.0.0,.localhost" if own_loopback else ""
    return {
        **dict.fromkeys(names, f"http://127.0.0.1:{PORT}"),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), direct),
        "MAVEN_OPTS": f"{java} -Daether.connector.http.useSystemProperties=true",
        "GRADLE_OPTS": java,
    }


def _login(outer: SplitResult | None) -> list[str]:
    if not (outer and outer.username):
        return []
    login = unquote(f"{outer.username}:{outer.password or ''}").encode()
    return [f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}"]


async def _reply(near: Stream, code: int, text: str) -> None:
    head = f"HTTP/1.1 {code} {text}\r\nConnection: close\r\nContent-Length: {len(text) + 1}"
    near[1].write(f"{head}\r\n\r\n{text}\n".encode("ascii", "replace"))
    await near[1].drain()


async def _pass_head(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """A client that took the connection for a lasting one would lose its next request."""
    lines = (await source.readuntil(b"\r\n\r\n")).split(b"\r\n")[:-2]
    kept = [each for each in lines if not each.lower().startswith((b"connection:", b"keep-alive:"))]
    sink.write(b"\r\n".join([*kept, b"Connection: close", b"", b""]))


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(CHUNK):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            sink.write_eof()
