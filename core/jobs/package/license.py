"""The licences that a package can be given. Their texts are in `licenses/`."""

import re
from importlib.resources import files
from string import Template

from handrail.core.base.errors import HandrailError

LICENSES = ("MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "ISC", "Unlicense", "CC0-1.0")
LICENSE_FILE = "LICENSE"


def find_license(name: str) -> str:
    """The SPDX identifier that `name` spells or begins: `apache 2`, `bsd-3` and `cc0` all work."""
    wanted = _letters(name)
    matches = [each for each in LICENSES if len(wanted) > 2 and _letters(each).startswith(wanted)]
    if len(matches) != 1:
        raise HandrailError(f"{name!r} names no one licence. Choose from {', '.join(LICENSES)}.")
    return matches[0]


def license_text(identifier: str, year: int, holder: str) -> str:
    text = (files(str(__package__)) / "licenses" / f"{identifier}.txt").read_text(encoding="utf-8")
    return Template(text).substitute(year=year, holder=holder)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
