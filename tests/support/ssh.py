"""A real sshd on loopback, with keys and a configuration of its own."""

import os
import shlex
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


class Sshd:
    def __init__(self, folder):
        if not SSHD or not shutil.which("ssh"):
            pytest.skip("OpenSSH's server and client are not installed")
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # Its service would have made this.
        self._folder = folder
        self._terminals = []
        for name in ("host", "user"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / name], check=True
            )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        (folder / "known").write_text(
            f"[127.0.0.1]:{self._port} {(folder / 'host.pub').read_text()}"
        )
        (folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{self._port}\nHostKey {folder}/host\n"
            f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nDisableForwarding yes\n"
        )
        log = folder / "log"
        log.touch()
        self._server = subprocess.Popen([SSHD, "-D", "-f", folder / "config", "-E", log])
        wait_for(lambda: "Server listening" in log.read_text() or self._server.poll() is not None)
        assert self._server.poll() is None, log.read_text()

    def log_in(self, cwd, env):
        """A terminal with an interactive shell at the far end, whose prompt is `remote$`."""
        variables = [f"{name}={value}" for name, value in env.items()]
        shell = ["env", *variables, "PS1=remote$ ", "HISTFILE=", "bash", "--norc", "-i"]
        options = {
            "Port": self._port,
            "IdentityFile": self._folder / "user",
            "IdentityAgent": "none",
            "UserKnownHostsFile": self._folder / "known",
            "BatchMode": "yes",
        }
        client = [
            "ssh",
            "-tt",
            "-F",
            "none",
            *(f"-o{key}={value}" for key, value in options.items()),
        ]
        remote = f"cd {shlex.quote(str(cwd))} && exec {shlex.join(shell)}"
        terminal = Terminal([*client, "127.0.0.1", remote], cwd, dict(os.environ))
        self._terminals.append(terminal)
        terminal.shows("remote$")
        return terminal

    def connections(self):
        """The processes that carry the logins' bytes."""
        below = psutil.Process(self._server.pid).children(recursive=True)
        return [process for process in below if process.name().startswith("sshd")]

    def close(self):
        for process in psutil.Process(self._server.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for terminal in self._terminals:
            terminal.close()
        self._server.kill()
        self._server.wait()
