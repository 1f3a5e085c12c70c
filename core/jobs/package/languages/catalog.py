"""The languages that a package can be written in."""

import re

from handrail.core.base.errors import HandrailError
from handrail.core.jobs.package.languages.go import GO
from handrail.core.jobs.package.languages.javascript import JAVASCRIPT, TYPESCRIPT
from handrail.core.jobs.package.languages.language import Language
from handrail.core.jobs.package.languages.python import PYTHON
from handrail.core.jobs.package.languages.rust import RUST

LANGUAGES = (JAVASCRIPT, TYPESCRIPT, PYTHON, RUST, GO)


def choose_language(asked: str, ecosystem: str = "") -> Language:
    """The language that was asked for, or else the first that a pack's ecosystem mentions."""
    for word in re.findall(r"[a-z]+", (asked or ecosystem).lower()):
        for language in LANGUAGES:
            if word == language.name or word in language.aliases:
                return language
    if asked:
        cause = f"handrail cannot check a package in {asked!r}"
    elif ecosystem:
        cause = f"The pack's ecosystem, {ecosystem[:80]!r}, is none that handrail knows"
    else:
        cause = "The pack names no ecosystem"
    names = ", ".join(language.name for language in LANGUAGES)
    raise HandrailError(f"{cause}. Give --language one of {names}.")
