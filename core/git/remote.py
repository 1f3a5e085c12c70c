"""The only git that reaches a network. It runs for the person, with their own credentials."""

import os
import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from handrail.core.base.errors import Refused
from handrail.core.base.record import record
from handrail.core.base.redaction import keep_secret
from handrail.core.git.command import Git, GitError

TOKEN_CHARACTERS = 20  # A name this long, with no password, is a token.

_CONNECTION = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_")
_SCP = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?P<path>[^:].*)")
# What git or the remote says, and what the person can do about it.
_ADVICE = {
    r"protected branch|not allowed to push|rule violation": (
        "The remote protects that branch. Push under another name with `--branch NAME`."
    ),
    r"permission to \S+ denied|error: 403|permission denied for writing|write access": (
        "You may not push there. Add your fork as a remote, and name it in forge.push_remote."
    ),
    r"authentication failed|could not read (username|password)|publickey|host key|error: 401": (
        "handrail cannot ask for a password. See that `git push` works without one, through "
        "ssh-agent or a credential helper, and try again."
    ),
    r"resolve host|failed to connect|connection (refused|timed out)|unreachable|too slow": (
        "Try again when the network is back."
    ),
}


class Overtaken(Refused):
    """Someone else has pushed to the branch since it was fetched."""


@record
class Address:
    host: str  # with the port, if the scheme is HTTP's
    path: str  # such as owner/name
    scheme: str = "https"  # of its web pages, as far as the address tells
    login: tuple[str, str] | None = None


def read_address(url: str) -> Address | None:
    """None for a folder on this machine."""
    if "://" not in url:
        found = _SCP.fullmatch(url)
        return Address(found["host"].lower(), _repository(found["path"])) if found else None
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.scheme not in ("http", "https"):
            return Address(parts.hostname, _repository(parts.path))
        if parts.hostname:
            login = unquote(parts.username or ""), unquote(parts.password or "")
            keep_secret([login[1] or login[0] * (len(login[0]) >= TOKEN_CHARACTERS)])
            host, path = parts.netloc.rpartition("@")[2].lower(), _repository(parts.path)
            return Address(host, path, parts.scheme, login if login[1] else None)
    return None


def _repository(path: str) -> str:
    return path.strip("/").removesuffix(".git")


async def remote_names(git: Git) -> list[str]:
    return (await git.line("remote")).split()


async def addresses(git: Git, remote: str) -> list[Address]:
    """As it is written, and as `url.BASE.insteadOf` rewrites it."""
    written = (await git.config()).get(f"remote.{remote}.url", "")
    urls = dict.fromkeys((written, await git.line("remote", "get-url", "--", remote)))
    return [address for url in urls if (address := read_address(url))]


async def fetch(git: Git, remote: str, branch: str, ref: str) -> str | None:
    """The commit of a branch there, kept here as `ref`. None if there is no such branch."""
    name = f"refs/heads/{branch}"
    if not await _tip(git, remote, name):
        return None
    quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    await _online(git, "fetch", *quiet, "--refmap=", "--", remote, f"+{name}:{ref}")
    return await git.resolve(ref)


async def push(git: Git, remote: str, commit: str, branch: str) -> None:
    """Never by force. Raises Overtaken, or Refused with what to do."""
    if await git.answer("grep", "-q", "filter=lfs", commit, "--", ":(glob)**/.gitattributes") == "":
        await _online(git, "lfs", "push", remote, commit)  # Its hook does not run here.
    # Not --porcelain, which takes the reason for a refusal out of the errors.
    plain, name = ("--no-follow-tags", "--no-recurse-submodules"), f"refs/heads/{branch}"
    try:
        await _online(git, "push", *plain, "--", remote, f"{commit}:{name}")
    except Refused as refusal:
        tip = None
        with suppress(Refused):  # The push's own reason is the one to give.
            tip = await _tip(git, remote, name)
        if tip and not await git.holds(commit, tip):
            raise Overtaken(str(refusal)) from None
        raise


async def saved_login(git: Git, address: Address) -> tuple[str, str] | None:
    """What git itself would send to that host."""
    asked = f"protocol={address.scheme}\nhost={address.host}\npath={address.path}.git\n\n"
    with suppress(GitError):
        said = await git.run("credential", "fill", stdin=asked, env=_variables())
        given = dict(line.partition("=")[::2] for line in said.splitlines())
        keep_secret([given.get("password", "")])
        return given.get("username", ""), given.get("password", "")
    return None


def _variables() -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if name.startswith(_CONNECTION)}
    return own | {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}


async def _tip(git: Git, remote: str, name: str) -> str | None:
    listed = await _online(git, "ls-remote", "--", remote, name)
    rows = (line.partition("\t") for line in listed.split("\n"))
    return next((commit for commit, _, ref in rows if ref == name), None)


async def _online(git: Git, *args: str) -> str:
    settings = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "60", "lfs.url": None}
    try:
        return await git.run(*args, env=_variables(), settings=settings)
    except GitError as error:
        said = re.sub(r"(?<=://)[^/\s]*@", "", str(error).removesuffix(f" (in {git.root})")).strip()
        advice = (text for sign, text in _ADVICE.items() if re.search(sign, said, re.I))
        raise Refused(f"{said}\n{next(advice, 'Put that right, and try again.')}") from None
