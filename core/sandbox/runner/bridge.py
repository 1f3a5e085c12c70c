"""Joins its input and output to a socket of the engine's, for a program that wants a command."""

import os
import selectors
import socket
import sys
from contextlib import suppress

CHUNK = 1 << 16


def main() -> None:
    with socket.socket(socket.AF_UNIX) as engine, suppress(ConnectionError):
        engine.connect(sys.argv[1])
        selector = selectors.SelectSelector()
        selector.register(0, selectors.EVENT_READ, engine.sendall)
        selector.register(engine, selectors.EVENT_READ, sys.stdout.buffer.write)
        while True:
            for source, _ in selector.select():
                if not (data := os.read(source.fd, CHUNK)):
                    return
                source.data(data)
                sys.stdout.buffer.flush()
