from hashlib import sha256

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.jobs.package.license import LICENSES, find_license, license_text

# Of the files as their stewards publish them, which Debian ships in /usr/share/common-licenses.
PUBLISHED = {
    "Apache-2.0": "cfc7749b96f63bd31c3c42b5c471bf756814053e847c10f3eb003417bc523d30",
    "CC0-1.0": "a2010f343487d3f7618affe54f789f5487602331c0a8d03f49e9a7c547cf0499",
}
CLAUSES = {
    "MIT": "Permission is hereby granted, free of charge",
    "BSD-2-Clause": "2. Redistributions in binary form",
    "BSD-3-Clause": "3. Neither the name of the copyright holder",
    "ISC": "THE AUTHOR DISCLAIMS ALL WARRANTIES",
    "Unlicense": "released into the public domain",
}


@pytest.mark.parametrize("name", LICENSES)
def test_each_licence_has_its_own_text(name):
    text = license_text(name, 2031, "$Acme")
    if name in PUBLISHED:
        assert sha256(text.encode()).hexdigest() == PUBLISHED[name]
    else:
        assert CLAUSES[name] in text
        assert ("Copyright (c) 2031 $Acme\n" in text) == (name != "Unlicense")
        assert ("Neither the name" in text) == (name == "BSD-3-Clause")


def test_a_licence_is_found_by_any_spelling_that_names_just_one():
    assert [find_license(each) for each in ("mit", "apache 2", "bsd-3", "CC0")] == [
        *("MIT", "Apache-2.0", "BSD-3-Clause", "CC0-1.0")
    ]
    for name in ("bsd", "GPL-3.0", ""):
        with pytest.raises(HandrailError, match="Choose from MIT"):
            find_license(name)
