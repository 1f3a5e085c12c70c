"""What can go wrong with a request, and how each endpoint's wording for it is recognised."""

import json
import re
import time
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from handrail.core.base.network import LOGIN_FIX, Obstacle
from handrail.core.base.redaction import redact
from handrail.core.base.text import headline, plain
from handrail.core.model import resets
from handrail.core.model.target import Target


class Cause(Enum):
    PASSING = auto()  # a rate limit, a server's error, a cut or silent stream
    UNREACHABLE = auto()
    NO_CREDIT = auto()
    OVERFLOW = auto()
    NETWORK = auto()  # a certificate or a proxy that only a person can put right
    URL = auto()
    KEY = auto()
    MODEL = auto()
    TOOLS = auto()
    REJECTED = auto()
    DECLINED = auto()  # by the model or a content filter


SET_UP = (Cause.NETWORK, Cause.URL, Cause.KEY, Cause.MODEL, Cause.TOOLS)

_OVERFLOW = re.compile(
    r"prompt is too long|exceeds? the context (window|length)|maximum (context|prompt) length"
    r"|input token count|exceeds the available context size|greater than the context length"
    r"|context[_ ](length|size|window)[_ ](has been )?exceeded|exceed_context_size"
    r"|request[_ ]too[_ ]large|exceed context limit|context (length of only|overflows)"
    r"|longer than the (maximum )?model|input is too long|reduce the length of the messages"
)
_WINDOW = re.compile(
    r"(?:maximum (?:context|prompt) length is|available context size \(|tokens >|\): limit"
    r"|tokens allowed \(?|context length of only|model length of|n_ctx\W+) ?(\d[\d,]{2,9})"
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance is too low|insufficient balance|key limit exceeded"
    r"|billing_(hard_limit_reached|not_active)|reached your specified [\w ]*usage limits"
)
# Inside a 200, only an error's code can tell that the request itself is at fault.
_FUTILE = re.compile(
    r'invalid_request|"code": "\w*(invalid_prompt|image|_policy|residency_mismatch)\w*"'
)
_KEY = re.compile(r"api[ _-]key not valid|valid api[ _-]key|incorrect api[ _-]key|api_key_invalid")
_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid) model|not_found_error.*\bmodel\b"
    r"|\bmodels?\b.{0,120}(not found|not exist|not available)|no endpoints found for"
)
_TOOLS = re.compile(
    r"does not support tools|enable-auto-tool-choice|requires --jinja|that support tool use"
)


class Fault(Exception):
    """One failed attempt."""

    def __init__(
        self,
        cause: Cause,
        said: str,
        *,
        status: int = 0,
        body: str = "",
        retry_after: float | None = None,
        fix: str = "",
    ) -> None:
        super().__init__(said)
        self.cause = cause
        self.said = headline(" ".join(plain(redact(said[:2000])).split()), 300).rstrip(".")
        self.status = status
        self.body = body  # the whole error in lower case, to search
        self.retry_after = retry_after
        self._fix = fix  # where more is known than the cause tells

    @property
    def may_pass(self) -> bool:
        renewed = self.cause is Cause.NO_CREDIT and bool(self.retry_after)
        return renewed or self.cause in (Cause.PASSING, Cause.UNREACHABLE)

    @property
    def window(self) -> int | None:
        """The limit that an overflow names."""
        match = _WINDOW.search(self.body)
        return int(match[1].replace(",", "")) if match else None

    @property
    def brief(self) -> str:
        return f"{self.status} {self.said}".strip() if self.status >= 300 else self.said

    def explain(self, target: Target) -> str:
        return ". ".join(self.advice(target))

    def advice(self, target: Target) -> tuple[str, str]:
        """The cause and the fix, for a person."""
        url, model = target.url, target.model
        match self.cause:
            case Cause.UNREACHABLE:
                cause = f"Cannot reach {url}"
                fix = f"Start the server, or correct {target.setting('url')}"
            case Cause.NETWORK:
                cause, fix = f"Cannot reach {url}", LOGIN_FIX.format(variable="HTTP_PROXY")
            case Cause.URL:
                cause = f"{url} does not answer as a model endpoint"
                fix = (
                    f"Correct {target.setting('url')}{'' if '/v1' in url else '; most end in /v1'}"
                )
            case Cause.KEY if not target.key:
                cause, fix = f"{url} needs an API key", f"Set {target.setting('key')}"
            case Cause.KEY:
                cause, fix = f"{url} refused the API key", f"Correct {target.setting('key')}"
            case Cause.MODEL:
                cause = f'{url} has no model "{model}"'
                fix = "Correct HANDRAIL_MODEL or the model in the settings"
            case Cause.TOOLS:
                cause = f"{model} cannot call tools at {url}"
                fix = "Turn tool calling on in the server, or choose another model"
            case Cause.NO_CREDIT:
                cause, fix = f"The account at {url} is out of credit", "Top it up"
            case Cause.DECLINED:
                cause = f"{model} would not answer"
                fix = "Reword the task, set fallback_model, or give the card another model"
            case Cause.PASSING:
                cause, fix = f"{model} is not answering at {url}", "Wait until it is back"
            case _:
                cause = f"{url} refused a request for {model}"
                fix = "See what `handrail doctor` finds, or choose another model"
        return f"{cause} ({self.brief})", f"{self._fix or fix}."


def declined(reason: object = "") -> Fault:
    return Fault(Cause.DECLINED, str(reason or "its content filter stopped the reply"))


def unfinished(reason: object) -> Fault:
    return Fault(Cause.PASSING, f"its reply ended with {reason}")


def http_fault(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    try:
        said = _message(json.loads(body))
    except (ValueError, RecursionError):
        said = "a web page" if body.lstrip().startswith("<") else body
    if 300 <= status < 400:
        said = f"moved to {headers.get('location', 'another address')}"
    body, now = f"{said[:4000]} {body[:8000]}".lower(), time.time()
    wait = resets.retry_after(headers, now)
    cause = _cause(status, body, wait)
    if wait is None and cause is Cause.NO_CREDIT:  # Its headers are about rates, not credit.
        wait = resets.limit_reset({}, body, now)
    elif wait is None and cause is Cause.PASSING and status < 500:
        wait = resets.limit_reset(headers, body, now)
    return Fault(cause, said, status=status, body=body, retry_after=wait)


def connection_fault(obstacle: Obstacle) -> Fault:
    cause = Cause.NETWORK if obstacle.lasting else Cause.UNREACHABLE
    return Fault(cause, obstacle.said, fix=obstacle.fix)


def stream_fault(error: Any) -> Fault:
    """An error inside a 200. Unless it says otherwise, it is worth another try."""
    code = error.get("code") if isinstance(error, dict) else None
    status = int(code) if re.fullmatch(r"[45]\d\d", str(code)) and code else 200
    return http_fault(status, json.dumps({"error": error}), {})


def _cause(status: int, body: str, retry_after: float | None) -> Cause:
    if status == 407:
        return Cause.NETWORK
    if status == 413 or _OVERFLOW.search(body):
        return Cause.OVERFLOW
    if _NO_CREDIT.search(body) or (status == 402 and retry_after is None):
        return Cause.NO_CREDIT
    if _TOOLS.search(body):
        return Cause.TOOLS
    if status in (402, 408, 409, 425, 429) or (status >= 500 and status != 501):
        return Cause.PASSING
    if status == 401 or _KEY.search(body):
        return Cause.KEY
    if _MODEL.search(body):
        return Cause.MODEL
    if status == 403:
        return Cause.REJECTED if "moderation" in body else Cause.KEY
    if status in (404, 405, 501) or 300 <= status < 400:
        return Cause.URL
    return Cause.PASSING if status == 200 and not _FUTILE.search(body) else Cause.REJECTED


def _message(error: Any) -> str:
    if isinstance(error, list) and error:
        return _message(error[0])
    if isinstance(error, dict):
        for key in ("error", "message", "detail", "msg"):
            if error.get(key):
                return _message(error[key])
    return error if isinstance(error, str) else json.dumps(error)
