"""`web_fetch`: a page as Markdown, under the network policy."""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, parameters
from handrail.core.base.errors import HandrailError
from handrail.core.base.network import Obstacle, obstacle, open_client
from handrail.core.journal.records import Question
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.tools.page_text import page_text
from handrail.core.tools.paging import OFFSET, page
from handrail.core.tools.policy import permit_action

if TYPE_CHECKING:
    import httpx2

SECONDS = 30.0
BYTES_LIMIT = 5 * 1024 * 1024
REDIRECTS = 5

_HEADERS = {"User-Agent": "handrail", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}


@dataclass(frozen=True)
class Page:
    text: str
    ok: bool = True


def web_tool(sandbox: Sandbox) -> Tool:
    # Reading on takes the text that was fetched, which neither asks again nor shifts its offsets.
    latest: dict[str, Page] = {}

    def known(call: Call) -> Page | None:
        return latest.get(call.arguments["url"]) if call.arguments.get("offset") else None

    async def authorise(call: Call) -> Call | ToolResult:
        url = call.arguments["url"]
        if not sandbox.network:
            return ToolResult("There is no network here. Work without it.", ok=False)
        if (site := _site(url)) is None:
            return ToolResult("Give a whole http:// or https:// URL.", ok=False)
        if known(call):
            return call
        question = Question("network", call.name, url, editable=url, rule=site)
        permission = await permit_action(call.job, call.key, question, outside=True)
        return permission.applied_to(call, "url")

    async def run(call: Call) -> ToolResult:
        url = call.arguments["url"]
        found = known(call) or await fetch(url)
        latest.clear()
        latest[url] = found
        result = page(found.text, call, found.ok)
        if call.edited:
            return replace(result, text=f"[The person changed the URL to: {url}]\n{result.text}")
        return result

    return Tool(
        "web_fetch",
        "Fetch a public URL as Markdown. It cannot reach servers that you started.",
        parameters({"url": argument("string")}, OFFSET),
        run,
        authorise,
        read_only=True,
    )


async def fetch(url: str) -> Page:
    """Redirects are followed only within the site, which is what was approved."""
    import httpx2

    try:
        async with asyncio.timeout(SECONDS):
            found = await _download(url)
    except TimeoutError as error:
        raise HandrailError(f"{url} did not answer within {SECONDS:g} s.") from error
    except (httpx2.HTTPError, httpx2.InvalidURL, Obstacle) as error:
        why = str(obstacle(error, url) or error) or type(error).__name__
        raise HandrailError(f"Cannot fetch {url}: {why}") from error
    return found if isinstance(found, Page) else await _read(*found)


async def _download(url: str) -> "tuple[httpx2.Response, bytes] | Page":
    """The answer with its body, or what the agent is told in its place."""
    async with await asyncio.to_thread(open_client, url, headers=_HEADERS, timeout=None) as client:
        for _ in range(REDIRECTS + 1):
            async with client.stream("GET", url) as response:
                if not response.has_redirect_location:
                    body = bytearray()
                    async for chunk in response.aiter_bytes():
                        body += chunk
                        if len(body) > BYTES_LIMIT:
                            return Page(f"It is over the limit of {BYTES_LIMIT >> 20} MiB.", False)
                    return response, bytes(body)
            target = urljoin(url, response.headers["location"])
            if not _within_site(url, target):
                return Page(f"It redirects to another site. Fetch that if you want: {target}")
            url = target
    return Page(f"It redirects more than {REDIRECTS} times.", ok=False)


async def _read(response: "httpx2.Response", body: bytes) -> Page:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if "html" in kind:
        text = await page_text(body, str(response.url), response.charset_encoding)
    elif kind == "application/pdf" or b"\0" in body[:4096]:
        return Page(f"It is {kind or 'binary'}, not text.", ok=False)
    else:
        text = body.decode(response.encoding or "utf-8", errors="replace")
    if response.is_error:
        return Page(f"HTTP {response.status_code} {response.reason_phrase}\n{text[:1000]}", False)
    return Page(text or "The page has no text.")


def _site(url: str) -> str | None:
    """The host, with its port if one is given. None for anything but a web address."""
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and url.isprintable()
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        return None
    return f"{parts.hostname}{port}" if whole and parts.hostname else None


def _within_site(url: str, target: str) -> bool:
    downgraded = urlsplit(url).scheme == "https" and not target.startswith("https:")
    return _site(target) == _site(url) and not downgraded
