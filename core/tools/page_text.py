"""Turns HTML into Markdown, in a process of its own.

A large page takes seconds and a badly formed one hours, and a thread could not be stopped. This is
run as a script, so it imports nothing of handrail's.
"""

import asyncio
import html
import re
import resource
import sys
from contextlib import suppress
from urllib.parse import urljoin

CPU_SECONDS = 10
MEMORY_BYTES = 1 << 30
CHARACTERS = 10_000_000  # Whole addresses in its links can make the text longer than the page.

_NOT_CONTENT = ["script", "style", "noscript", "template", "svg", "iframe", "head", "nav"]
_MARKUP = r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>"


async def page_text(page: bytes, url: str, encoding: str | None) -> str:
    """Markdown, or only the words of a page that is too much for that."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", __file__, str(CPU_SECONDS), url, encoding or ""),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        text, _ = await process.communicate(page)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode == 0:
        return text.decode()
    return await asyncio.to_thread(_words, page, encoding)


def _words(page: bytes, encoding: str | None) -> str:
    try:
        text = page.decode(encoding or "utf-8", "replace")
    except LookupError:
        text = page.decode(errors="replace")
    lines = map(str.strip, html.unescape(re.sub(_MARKUP, " ", text)).splitlines())
    return "\n".join(filter(None, lines))


def _markdown(page: bytes, url: str, encoding: str | None) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(page, "html.parser", from_encoding=encoding)
    title = soup.title.get_text().strip() if soup.title else ""
    for tag in soup(_NOT_CONTENT):
        tag.extract()
    for link in soup("a", href=True):
        if not (address := str(link["href"])).startswith("#"):
            with suppress(ValueError):
                link["href"] = urljoin(url, address)
    for image in soup("img"):
        image.replace_with(str(image.get("alt", "")))
    text = MarkdownConverter(heading_style="ATX", escape_underscores=False).convert_soup(soup)
    return re.sub(r"\n{3,}", "\n\n", f"{title and f'Title: {title}'}\n\n{text}").strip()


def main(seconds: str, url: str, encoding: str) -> None:
    for kind, limit in ((resource.RLIMIT_CPU, int(seconds)), (resource.RLIMIT_AS, MEMORY_BYTES)):
        with suppress(ValueError, OSError):  # It is lower already, or macOS has no such limit.
            resource.setrlimit(kind, (limit, limit))
    text = _markdown(sys.stdin.buffer.read(), url, encoding or None)
    if len(text) > CHARACTERS:
        sys.exit(1)
    sys.stdout.buffer.write(text.encode(errors="replace"))


if __name__ == "__main__":
    main(*sys.argv[1:])
