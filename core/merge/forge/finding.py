"""Which remotes a card's work goes to, and which forge stands behind them."""

import os
from urllib.parse import urlsplit

from handrail.core.base.errors import Refused
from handrail.core.base.record import record
from handrail.core.base.redaction import keep_secret
from handrail.core.git.command import Git
from handrail.core.git.remote import Address, addresses, remote_names, saved_login
from handrail.core.merge.forge import github
from handrail.core.merge.forge.forge import Forge
from handrail.core.merge.forge.gitea import Gitea
from handrail.core.settings.schema import ForgeHost, Settings


@record
class Remotes:
    upstream: str  # where pull requests and issues are
    push: str  # where branches go: the same, or a fork
    forge: Forge | None
    source: str = ""  # the repository behind `push`

    def needed_forge(self) -> Forge:
        if self.forge is None:
            raise Refused(
                f"No GitHub, Gitea or Forgejo answers behind the remote {self.upstream}. If there "
                "is one, check the network, or name it in the setting forge.hosts."
            )
        return self.forge


async def find_remotes(
    git: Git, settings: Settings, target: str = "", upstream: str = ""
) -> Remotes:
    """It may ask the remote's host what it is, so call it only when the person has asked."""
    names, config, chosen = await remote_names(git), await git.config(), settings.forge
    for name in filter(None, (upstream, chosen.remote, chosen.push_remote)):
        if name not in names:
            raise Refused(f"There is no remote {name}. Add it, or correct the settings in [forge].")

    def first(*wanted: str | None) -> str:
        return next((each for each in wanted if each and each in names), "")

    tracked = config.get(f"branch.{target}.remote")
    if not (upstream := first(upstream, chosen.remote, "upstream", tracked, "origin", *names)):
        raise Refused("This repository has no remote. Add one with `git remote add origin URL`.")
    fork = "origin" if upstream == "upstream" else ""
    push = first(chosen.push_remote, config.get("remote.pushdefault"), fork, upstream)
    for address in await addresses(git, upstream):
        if forge := await _forge_at(git, address, settings):
            source = next((e.path for e in await addresses(git, push)), address.path)
            return Remotes(upstream, push, forge, _owner_and_name(source))
    return Remotes(upstream, push, None)


async def _forge_at(git: Git, address: Address, settings: Settings) -> Forge | None:
    host, repository = address.host, _owner_and_name(address.path)
    given = settings.forge.hosts.get(host, ForgeHost())
    if given.kind == "none" or "/" not in repository:
        return None
    host = "github.com" if host == "ssh.github.com" else host
    on_github = host in ("github.com", os.environ.get("GH_HOST")) or host.endswith(".ghe.com")
    if given.kind == "github" or (not given.kind and (on_github or await github.knows(host))):
        return github.GitHub(urlsplit(given.url).netloc or host, repository)
    below = address.path.removesuffix(repository)  # It may be served from a folder of its host.
    gitea = Gitea(host, repository, given.url or f"{address.scheme}://{host}/{below}")
    if not (host in settings.forge.hosts or await gitea.is_there()):
        return None
    if token := given.token or os.environ.get(given.token_env, "").strip():
        keep_secret([token])
        gitea.use_token(token)
    elif login := address.login or await saved_login(git, address):
        gitea.use_login(*login)
    return gitea


def _owner_and_name(path: str) -> str:
    return "/".join(path.split("/")[-2:])
