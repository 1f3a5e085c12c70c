"""A card from an issue."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json, record
from handrail.core.base.text import headline, plain
from handrail.core.git.repository import find_repository
from handrail.core.merge.forge import strangers
from handrail.core.merge.forge.finding import find_remotes
from handrail.core.merge.forge.forge import Forge, Issue, understood
from handrail.core.settings.schema import Settings

OFFERED = 500
_URL = re.compile(r"https?://\S+?/(?P<repository>[\w.-]+/[\w.-]+)/issues/(?P<number>\d{1,9})\b\S*")


@record
class FromIssue:
    title: str
    text: str
    reference: Json  # for the card's `issue` parameter

    def prompt(self, words: str) -> str:
        """`words` are the person's own."""
        order = f"Resolve issue {self.reference['number']} of {self.reference['repository']}."
        return "\n\n".join(filter(None, (order, words.strip(), self.text)))


async def open_issues(root: Path, settings: Settings) -> list[Issue]:
    with understood(await _forge_of(root, settings)) as forge:
        return await forge.issues(OFFERED)


async def read_issue(root: Path, settings: Settings, given: str) -> FromIssue:
    """`given` is its number or its URL."""
    named = _URL.fullmatch(given.strip()) or re.fullmatch(r"#?(?P<number>\d{1,9})", given.strip())
    if not named:
        raise Refused(f'"{headline(given)}" names no issue. Give its number, or its URL.')
    forge = await _forge_of(root, settings)
    if repository := named.groupdict().get("repository"):
        # Another host would be sent the login for this one.
        if (host := urlsplit(given.strip()).hostname) != urlsplit(f"//{forge.host}").hostname:
            raise Refused(f"That issue is on {host}, and this repository is on {forge.host}.")
        forge.repository = repository
    with understood(forge):
        issue = await forge.issue(int(named["number"]))
        said = map(strangers.written_out, [issue.opening, *await forge.comments(issue.number)])
    reference = {"number": issue.number, "url": issue.url, "repository": issue.repository}
    text = strangers.marked([f"{issue.title}\n\n{next(said)}", *said])
    return FromIssue(headline(plain(issue.title)), text, reference | {"own": not repository})


async def _forge_of(root: Path, settings: Settings) -> Forge:
    if not (repository := find_repository(root)):
        raise Refused(f"{root} is no git repository, so it has no issues. Work in a clone.")
    return (await find_remotes(repository.git, settings)).needed_forge()
