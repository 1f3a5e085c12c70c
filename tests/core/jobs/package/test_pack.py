import json

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.jobs.package.pack import read_pack
from handrail.core.jobs.package.surface import read_surface
from tests.core.jobs.package.samples import DOCUMENTS, write_pack

NAMES = ["doubleCount", "MAX_COUNT", "Tally"]
SURFACE = "02-api-surface.json"


def names(pack):
    return [export.name for export in pack.exports]


@pytest.mark.parametrize(("manifest", "files"), [(True, False), (False, True), (True, True)])
def test_a_folder_holds_the_manifest_the_documents_or_both(tmp_path, manifest, files):
    pack = read_pack(write_pack(tmp_path / "tally", manifest=manifest, files=files))
    assert (pack.name, pack.ecosystem, names(pack), pack.warnings) == ("tally", "npm", NAMES, [])
    assert list(pack.documents) == list(DOCUMENTS)


def test_the_manifest_names_the_same_pack_as_its_folder(tmp_path):
    assert read_pack(write_pack(tmp_path, files=True) / "manifest.json") == read_pack(tmp_path)


def test_a_document_in_a_markdown_fence_is_read():
    assert read_surface('```json\n{"Exports": [{"Name": "a"}]}\n```\n', SURFACE)[0].name == "a"


@pytest.mark.parametrize("edited", [SURFACE, "manifest.json"])
def test_an_edit_is_used_wherever_it_was_made_and_is_only_a_warning(tmp_path, edited):
    path = write_pack(tmp_path, files=True) / edited
    path.write_text(path.read_text().replace("MAX_COUNT", "MOST"))
    pack = read_pack(tmp_path)
    assert names(pack)[1] == "MOST"
    [warning] = pack.warnings
    assert SURFACE in warning and "content_hash" in warning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "has no 02-api-surface.json"),
        ("", "not valid JSON"),
        ('{"exports": [\n{"name": a}]}', "line 2"),
        ('{"exports": []}', "names no export"),
        ('"prose"', "names no export"),
        ('{"exports": 3}', "not a list"),
        ('{"exports": [{"kind": "class"}]}', r'exports\[0\] has no "name"'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_missing_or_unreadable_surface_is_refused_by_name(tmp_path, text, cause):
    path = write_pack(tmp_path, manifest=False, files=True) / SURFACE
    path.unlink() if text is None else path.write_text(text)
    with pytest.raises(HandrailError, match=cause) as refused:
        read_pack(tmp_path)
    assert SURFACE in str(refused.value)


@pytest.mark.parametrize("name", ["../up", "/etc", "a/../b", "a\nb", ".git", "a//b"])
def test_a_package_name_cannot_lead_out_of_the_output_folder(tmp_path, name):
    with pytest.raises(HandrailError, match="cannot name a folder"):
        read_pack(write_pack(tmp_path, name=name))


def test_an_older_pack_has_names_at_any_depth_and_its_parameters_are_no_exports():
    older = {
        "name": "tally",
        "api": {
            "functions": [{"name": "add", "parameters": [{"name": "left"}]}],
            "classes": [{"name": "Box", "methods": [{"name": "open", "args": [{"name": "key"}]}]}],
        },
    }
    exports = read_surface(json.dumps(older), SURFACE)
    found = [(each.name, each.kind, [method.name for method in each.methods]) for each in exports]
    assert found == [("add", "function", []), ("Box", "class", ["open"])]
