"""Sends messages to Telegram, Discord, Slack, ntfy, webhooks and the rest, through Apprise."""

import asyncio
import logging
import re
import sys
from dataclasses import dataclass
from typing import Any

from handrail.core.base.errors import HandrailError
from handrail.core.base.redaction import redact
from handrail.core.base.text import headline

ATTEMPTS = 3  # at a message that is known not to have arrived

_FORMATS = {"markdown": "markdown", "html": "html"}
_ROOM_FOR_TITLE = 100
# The classes of urllib3 and of Python for a failure that comes before the first byte is sent.
_NEVER_CONNECTED = {
    *("NewConnectionError", "ConnectTimeoutError"),
    *("ConnectionRefusedError", "gaierror", "SSLCertVerificationError"),
}


class Unconfirmed(HandrailError):
    """A message left and no answer came, so it may have arrived."""


@dataclass(frozen=True)
class Channel:
    name: str
    service: Any

    def split(self, body: str, format: str) -> list[str]:
        """Parts that each fit one message, so that a retry repeats none that has arrived."""
        from apprise import NotifyFormat
        from apprise.utils.format import smart_split

        limit = max(self.service.body_maxlen - _ROOM_FOR_TITLE, self.service.body_maxlen // 2)
        parts = smart_split(body, limit, NotifyFormat(_FORMATS.get(format, "text")))
        return [part for part in parts if part.strip()]

    async def send(self, title: str, body: str, format: str = "text") -> None:
        """Raises Unconfirmed, or else HandrailError with the reason why it has not arrived."""
        await asyncio.to_thread(self._send, redact(title), redact(body), format)

    def _send(self, title: str, body: str, format: str) -> None:
        from apprise import Apprise, AppriseResultStatus

        # Apprise keeps its exceptions to itself, but logs each one while it handles it.
        errors: list[BaseException | None] = []
        with Apprise(self.service).notify(
            body,
            title,
            body_format=_FORMATS.get(format, "text"),
            log_level=logging.WARNING,
            log_callback=lambda *_: errors.append(sys.exception()),
        ) as result:
            if result:
                return
            said = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
        timed_out = result.status is AppriseResultStatus.TIMEOUT or "error=504" in said
        if timed_out or any(map(_was_cut, errors)):
            raise Unconfirmed(f"{self.name} gave no answer")
        raise HandrailError(headline(said, 300).rstrip(".") or "it was refused")


def _was_cut(error: BaseException | None) -> bool:
    causes = []
    while error:
        causes.append(error)
        error = error.__cause__ or error.__context__
    connected = _NEVER_CONNECTED.isdisjoint(type(each).__name__ for each in causes)
    return connected and any(isinstance(each, OSError) for each in causes)


async def open_channel(name: str, url: str) -> Channel:
    """Raises HandrailError, which never holds the URL."""
    return Channel(name, await asyncio.to_thread(_service, name, url))


def _service(name: str, url: str) -> Any:
    from apprise import Apprise, AppriseAsset, OverflowMode

    asset = AppriseAsset(app_id="handrail", app_desc="handrail", app_url="", image_url_mask="")
    service = Apprise.instantiate(url, asset=asset)
    if service is None and re.match(r"https?://", url):
        service = Apprise.instantiate(_webhook(url), asset=asset)
    if service is None:
        raise HandrailError(
            f"channels.{name} is no URL that Apprise knows; see its list of services"
        )
    # Markup can make a part longer than it was when it was measured.
    service.overflow_mode = OverflowMode.SPLIT
    return service


def _webhook(url: str) -> str:
    """Apprise's name for a plain JSON POST. It passes on only the parameters marked with `-`."""
    address, _, query = url.replace("http", "json", 1).partition("?")
    passed = "&".join(f"-{pair}" for pair in query.split("&") if pair)
    return f"{address}?{passed}" if passed else address
