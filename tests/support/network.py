"""A self-signed HTTPS front for a loopback server, and a proxy, both on loopback."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

# A name that is no loopback address, so that a proxy applies. Tests resolve it themselves.
HOST = "models.test"


def make_certificate(folder):
    """A file with a certificate for HOST and its key."""
    file = folder / "self-signed.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST}"]
    made = [*command.split(), *names, "-keyout", "-", "-out", "-"]
    file.write_bytes(subprocess.run(made, check=True, capture_output=True).stdout)
    return file


@contextmanager
def https_front(certificate, port):
    """Yields the port on which `port` is served over TLS."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def serve(client):
        with context.wrap_socket(client, server_side=True) as secured:
            _join(secured, port)

    with _serving(serve) as front:
        yield front


@contextmanager
def proxy(login=None):
    """Yields its URL and the methods that it was asked. It takes every host for 127.0.0.1."""
    asked = []

    def serve(client):
        head = client.recv(1 << 16)
        method, address = head.decode(errors="replace").split()[:2]
        asked.append(method)
        if login and login not in head:
            client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n")
            client.sendall(b"Connection: close\r\n\r\n")
        elif method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            _join(client, int(address.rpartition(":")[2]))
        else:
            parts = urlsplit(address)
            head = head.replace(f"http://{parts.netloc}".encode(), b"", 1)
            _join(client, parts.port, head, closing=True)

    with _serving(serve) as port:
        yield f"http://127.0.0.1:{port}", asked


@contextmanager
def _serving(serve):
    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                serve(self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _join(client, port, first=b"", closing=False):
    """With `closing`, the client is told not to send a second request."""
    with socket.create_connection(("127.0.0.1", port)) as server:
        server.sendall(first)
        while data := (ready := select.select([client, server], [], [])[0][0]).recv(1 << 16):
            if closing and ready is server:
                data, closing = data.replace(b"\r\n", b"\r\nConnection: close\r\n", 1), False
            (server if ready is client else client).sendall(data)
