"""Sockets on the sandbox's own loopback. A socket keeps its network when it is passed outside."""

import socket
from contextlib import suppress

_LISTENING = "0A"


def listen(port: int) -> socket.socket:
    return socket.create_server(("127.0.0.1", port))


def connect(port: int) -> socket.socket:
    # Node binds "localhost" to ::1 alone on some systems.
    with suppress(OSError):
        return socket.create_connection(("127.0.0.1", port), timeout=1)
    return socket.create_connection(("::1", port), timeout=1)


def listening() -> list[int]:
    ports: set[int] = set()
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), open(table) as lines:  # noqa: PTH123
            rows = map(str.split, lines)
            ports |= {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING}
    return sorted(ports)
