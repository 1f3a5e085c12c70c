"""Keeps API keys out of everything that is stored or shown.

A key can also be ordinary text in a project. So the journal, and through it the model, gets a mask
that says which key it stands for, and `unmask` puts the key back into what is written or run.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar, cast

from handrail.core.base.errors import Refused
from handrail.core.base.text import storable

MASK = "[redacted]"

# Local servers take any key, and people give them words that also occur in ordinary text.
_SHORTEST = 8
_PLACEHOLDERS = {"lm-studio", "lmstudio", "not-needed", "anything", "placeholder", "llama.cpp"}
_TAGGED = re.compile(r"\[redacted:[0-9a-f]{6,20}\]")  # also one that was copied badly

T = TypeVar("T")

_secrets: tuple[str, ...] = ()


def keep_secret(values: Iterable[str]) -> None:
    """Redact these values from now on, everywhere in this process."""
    global _secrets
    real = {v for v in values if len(v) >= _SHORTEST and v.lower() not in _PLACEHOLDERS}
    _secrets = tuple(sorted({*_secrets, *real}, key=len, reverse=True))


def mask(value: T) -> T:
    """A copy of a JSON value that is fit to store: no secret and no lone surrogate."""
    return _each_text(value, _masked)


def redact(value: Any) -> Any:
    """Like `mask`, for what is printed or sent away: no key can be put back."""
    return _each_text(value, lambda text: _TAGGED.sub(MASK, _masked(text)))


def withhold(text: str, holder: str) -> str:
    """Like `mask`, but the secrets that are also in `holder` cannot be put back."""
    withheld = masks_in(_masked(holder))
    return _TAGGED.sub(lambda found: MASK if found[0] in withheld else found[0], _masked(text))


def restore(value: T) -> T:
    """With the secret in place of each mask. One that stands for none is left as it is."""

    def secret(found: re.Match[str]) -> str:
        return next((each for each in _secrets if _mask_of(each) == found[0]), found[0])

    return _each_text(value, lambda text: _TAGGED.sub(secret, text))


def unmask(value: T) -> T:
    """Like `restore`, for what is written or run: raises Refused if a mask is left."""

    def whole(text: str) -> str:
        if left := masks_in(text := restore(text)):
            raise Refused(
                f"{left[0]} stands for no key that handrail has now. Take the text from its "
                "source again, or give handrail the key that it had before."
            )
        return text

    return _each_text(value, whole)


def masks_in(text: str) -> list[str]:
    return _TAGGED.findall(text)


def split_streamed(text: str) -> tuple[str, str]:
    """Split streamed text into what is safe to show and a tail that may begin a secret."""
    text = redact(text)
    longest = len(_secrets[0]) if _secrets else 0
    for start in range(max(0, len(text) - longest + 1), len(text)):
        if any(secret.startswith(text[start:]) for secret in _secrets):
            return text[:start], text[start:]
    return text, ""


def _masked(text: str) -> str:
    if present := [secret for secret in _secrets if secret in text]:
        # In one pass, and past the masks that are there, so that no mask is masked in part.
        pattern = "|".join([_TAGGED.pattern, *map(re.escape, present)])
        text = re.sub(pattern, lambda m: _mask_of(m[0]) if m[0] in present else m[0], text)
    return storable(text)


@cache
def _mask_of(secret: str) -> str:
    """The same in every process, and too long for a model that has not seen it to guess."""
    from hashlib import pbkdf2_hmac

    digest = pbkdf2_hmac("sha256", secret.encode(errors="replace"), b"handrail mask", 20_000)
    return f"[redacted:{digest.hex()[:12]}]"


def _each_text(value: T, change: Callable[[str], str]) -> T:
    if isinstance(value, str):
        return cast(T, change(value))
    if isinstance(value, dict):
        return cast(T, {_each_text(k, change): _each_text(v, change) for k, v in value.items()})
    if isinstance(value, list | tuple):
        return cast(T, [_each_text(item, change) for item in value])
    return value
