"""Every kind of file that a person writes, in every form that they save one in."""

import json
import re
from hashlib import sha256

import pytest

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError
from handrail.core.base.text import FILE_LIMIT
from handrail.core.git.tree import card_folder
from handrail.core.jobs.build.contract import read_contract
from handrail.core.jobs.build.scores import Scores, read_scores
from handrail.core.jobs.package.pack import read_pack
from handrail.core.jobs.package.surface import Export
from handrail.core.proof import documents
from handrail.core.settings.load import read_settings, user_config
from handrail.core.settings.schema import McpServer
from handrail.core.tools.skills import find_skills
from handrail.hands.catalog import Catalog
from handrail.hands.schedule import Schedule

SURFACE = """\
{"exports": [
  {"name": "café", "kind": "function"}
]}
"""
LISTED = {"filename": "02-api-surface.json", "content": SURFACE}
LISTED["content_hash"] = sha256(SURFACE.encode()).hexdigest()

FILES = {
    "handrail.toml": 'model = "café"\n[project]\n  checks = ["npm test"]\n',
    ".env": 'PASS_THRESHOLD=7.5\nHANDRAIL_FALLBACK_MODEL = "thé"\n',
    ".mcp.json": '{"mcpServers": {\n  "docs": {"command": "café"}\n}}\n',
    "hands/a/HAND.toml": '[hand]\n  description = "A café"\n  schedule = "0 9 * * *"\n',
    "hands/a/SYSTEM.md": "Brew.\n",
    "skills/b/SKILL.md": '---\nname: brew\ndescription: "Makes\n  café"\n---\nBoil.\n',
    "pack/manifest.json": json.dumps({"package_name": "tally", "documents": [LISTED]}, indent=2),
    "pack/02-api-surface.json": SURFACE,
}
DOCUMENTS = {
    "spec": "# Café\n\n- counts down\n",
    "contract": "- Says café\n  ```check\n  sh run.sh \\\n  | grep -q café\n  ```\n",
    "feedback": "A café.\n\n- Design Quality: 6.5/10\n\nAverage: 7 out of 10\n",
}
KEY = r"(?m)\b\w+(?= ?=)|^\[\w+\]|^(name|description):|\"(exports|kind|name|documents)\":"


def of_text(change):
    return lambda name, text: (name, change(text).encode())


def in_settings(change):
    return lambda name, text: (name, (text if name.endswith(".md") else change(text)).encode())


def with_prefix(prefix):
    return lambda name, text: (name, re.sub(r"(?m)^(?=[A-Z]+_)", prefix, text).encode())


FORMS = {
    "clean": of_text(str),
    "Notepad": lambda name, text: (name, text.replace("\n", "\r\n").encode("utf-8-sig")),
    "PowerShell": lambda name, text: (name, text.replace("\n", "\r\n").encode("utf-16")),
    "UTF-16 BE": lambda name, text: (name, f"\ufeff{text}".encode("utf-16-be")),
    "Windows-1252": lambda name, text: (name, text.encode("cp1252")),
    "joined files": of_text(lambda text: text.replace("\n", "\n\ufeff", 1)),
    "CR only": of_text(lambda text: text.replace("\n", "\r")),
    "tabs": in_settings(lambda text: text.replace("\n  ", "\n\t").replace(" = ", "\t=\t")),
    "trailing spaces": of_text(lambda text: text.replace("\n", " \t\n")),
    "blank lines around": of_text(lambda text: f"\n\n{text}\n\n"),
    "no final newline": of_text(str.rstrip),
    "non-breaking spaces": of_text(lambda text: text.replace(" ", "\u00a0")),
    "curly quotes": in_settings(lambda text: re.sub(r'"(caf.|th.|npm test)"', r"“\1”", text)),
    "last comma": in_settings(lambda text: re.sub(r"(?<=})\n(?=[]}])", ", // so far\n", text)),
    "case of names": lambda name, text: (name.swapcase(), text.encode()),
    "case of keys": of_text(lambda text: re.sub(KEY, lambda key: key[0].swapcase(), text)),
    "export": with_prefix("export "),
    "set": with_prefix("SET "),
    "$env": with_prefix("$env:"),
}


def save(path, text, form):
    name, content = FORMS[form](path.name, text)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.with_name(name).write_bytes(content)


@pytest.mark.parametrize("form", FORMS)
def test_settings_hands_skills_and_packs_read_the_same(workspace, form):
    save(user_config(), "[build]\n  rounds = 2\n", form)
    for name, text in FILES.items():
        save(workspace.root / name, text, form)
    trust.grant(workspace, trust.subjects(workspace))

    found = read_settings(workspace).settings
    assert (found.model, found.project.checks, found.build.rounds) == ("café", ("npm test",), 2)
    assert (found.build.threshold, found.fallback_model) == (7.5, "thé")
    assert found.mcp == {"docs": McpServer("café")}

    hand = Catalog(workspace).find("a").loaded()
    assert (hand.description, hand.schedule) == ("A café", Schedule("0 9 * * *"))
    assert (hand.system, hand.warnings) == ("Brew.", ())

    assert find_skills(workspace).find("brew").description == "Makes café"

    pack = read_pack(workspace.root / "pack")
    assert (pack.name, pack.exports) == ("tally", (Export("café", "function"),))
    # A document that was typed anew really does not match its content_hash.
    assert bool(pack.warnings) == (form in ("curly quotes", "last comma", "case of keys"))


async def test_documents_read_the_same_and_saving_one_is_no_edit(open_job, monkeypatch):
    monkeypatch.setattr(documents, "SETTLE_SECONDS", 0)
    async with open_job(kind="build") as job:
        folder = await card_folder(job)

        async def saved(form, texts):
            for name, text in texts.items():
                save(folder / f"{name}.md", text, form)
            await documents.sync(job, job.card)
            return [job.journal.document(job.id, name) for name in documents.NAMES]

        for form in FORMS:
            await saved("clean", dict.fromkeys(DOCUMENTS, "# Something else\n"))
            spec, contract, feedback = versions = await saved(form, DOCUMENTS)
            assert spec.text.split() == DOCUMENTS["spec"].split(), form
            checks = [(each.name, each.script) for each in read_contract(contract.text).checks]
            assert checks == [("Says café", "sh run.sh \\\n| grep -q café")], form
            assert read_scores(feedback.text) == Scores({"Design Quality": 6.5}, 7), form
            assert await saved("clean", DOCUMENTS) == versions, form


DEEP_TOML = ["a = " + "[" * 65 + "]" * 65, "a = " + "[" * 5_000, "a." * 400_000 + "a = 1"]
DEEP_JSON = ["[" * 65 + "]" * 65, "[" * 100_000]
DOUBLING = "A0=xxxx\n" + "".join(f"A{n + 1}=${{A{n}}}${{A{n}}}\n" for n in range(60))
PACK = "pack/02-api-surface.json"


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        *((name, "#" * (FILE_LIMIT + 1), "over the limit") for name in FILES if "pack" not in name),
        (PACK, " " * (8 * FILE_LIMIT + 1), "over the limit of 8,192 KiB"),
        (".env", DOUBLING, "1,024 KiB once each ${NAME} is filled in"),
        (".mcp.json", f'["{"${HANDRAIL_HOME}" * 60_000}"]', "once each ${NAME} is filled in"),
        ("hands/a/SYSTEM.md", "x" * 500_001, "limit of 500,000 characters"),
        ("skills/b/SKILL.md", f"---\n{'#' * 32_001}\n---", "within 32,000 characters"),
        *(("handrail.toml", text, "nested over 64") for text in DEEP_TOML),
        *(("hands/a/HAND.toml", text, "nested over 64") for text in DEEP_TOML[:2]),
        *((name, text, "nested over 64") for name in (".mcp.json", PACK) for text in DEEP_JSON),
        ("handrail.toml", f"a = {'1' * 5_000}", "a number too long"),
        (".env", b"A=1\n" + "B=2\r\n".encode("utf-16-le"), "line 2 is not UTF-8"),
        (".env", "A=1\n# Привет".encode("cp1251"), "line 2 is not UTF-8"),
        ("handrail.toml", "a\u00a0= “b”\nc =\n", "not valid TOML: Invalid value (at line 2"),
        (PACK, "/* a\nb */ {\n,}", "names no export"),
        (PACK, "/* a\nb */ {\n1}", "at line 3, column 1"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_file_past_a_limit_or_beyond_reading_is_refused_by_name(workspace, name, content, said):
    save(workspace.root / "hands/a/HAND.toml", "[hand]", "clean")
    path = workspace.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        problems = [read_settings(workspace).problem, Catalog(workspace).find("a").error]
        problems += find_skills(workspace, untrusted=True).problems
        if name == PACK:
            read_pack(path.parent)
    except HandrailError as error:
        problems = [str(error)]
    [problem] = filter(None, problems)
    assert name in problem and said in problem
