"""The manual's examples are run, or held against the real parsers."""

import json
import re
import shlex
import tomllib
from dataclasses import is_dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from handrail.core.settings.load import load_settings
from handrail.core.settings.schema import Settings
from handrail.core.settings.sources import VARIABLES
from handrail.core.settings.values import checked
from handrail.hands.manifest import read_hand
from handrail.tui.cli.main import KNOWN, command_parser, parse, top_parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = "<!-- run -->"


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks(*languages, after=""):
    found = []
    for page in PAGES:
        parsed = tokens(page)
        for before, token in zip([parsed[0], *parsed], parsed, strict=False):
            if token.type == "fence" and token.info in languages and after in before.content:
                found.append(pytest.param(token.content, id=f"{page.name}:{token.map[0] + 1}"))
    return found


def inline(page, kind):
    return [child for each in tokens(page) for child in each.children or () if child.type == kind]


def invocations(script):
    """The arguments of each `handrail` in some shell lines."""
    for line in script.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|\$ |\| |&& |uv run )handrail(?: (.*))?$", line):
            lexer = shlex.shlex(found[1] or "", posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
            ends = [at for at, word in enumerate(words) if word and set(word) <= set("|&;<>")]
            yield words[: min(ends, default=len(words))]


def flags_of(parser):
    flags = set(parser._option_string_actions)
    for action in parser._actions:
        for inner in action.choices.values() if isinstance(action.choices, dict) else ():
            flags |= set() if isinstance(inner, str) else flags_of(inner)
    return flags


def anchors(page):
    parsed = tokens(page)
    titles = [
        parsed[at + 1].content for at, each in enumerate(parsed) if each.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("script", blocks("sh", "bash", "console"))
def test_commands_parse(script):
    for words in invocations(script):
        if "--help" not in words:
            assert callable(parse(words).run)


@pytest.mark.parametrize("session", blocks("console", after=RUN))
def test_sessions_print_what_they_show(session, handrail):
    for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        [words] = invocations(line)
        pattern = ".*".join(map(re.escape, shown.split("...")))
        printed = handrail(*words).out
        assert re.fullmatch(pattern, printed, re.DOTALL), printed


@pytest.mark.parametrize("text", blocks("toml"))
def test_toml_loads(text, tmp_path):
    named = re.match(r"# (\S+\.toml)\b", text)
    file = Path(named[1] if named else "handrail.toml")
    if file.name == "HAND.toml":
        manifest = tmp_path / file.parent.name / file.name
        manifest.parent.mkdir(exist_ok=True)
        manifest.write_text(text)
        assert read_hand(manifest).warnings == ()
    elif file.name in ("handrail.toml", "config.toml"):
        assert checked(tomllib.loads(text))
    else:
        assert tomllib.loads(text)


@pytest.mark.parametrize("text", blocks("dotenv"))
def test_dotenv_loads(text, workspace):
    before = load_settings(workspace)
    (workspace.root / ".env").write_text(text)
    assert load_settings(workspace) != before


@pytest.mark.parametrize("text", blocks("json"))
def test_json_parses(text):
    assert json.loads(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_prose_exist(page):
    for span in inline(page, "code_inline"):
        if found := re.match(r"handrail(?: -C \S+)?(?: ([a-z]+))?( .*)?$", span.content):
            parser = command_parser(found[1]) if found[1] else top_parser()
            named = set(re.findall(r"(?<= )--?[a-zA-Z][\w-]*", (found[2] or "").split('"')[0]))
            assert named <= flags_of(parser), span.content


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = [link.attrs["href"] for link in inline(page, "link_open")]
    for target in targets + [image.attrs["src"] for image in inline(page, "image")]:
        if "://" not in target:
            name, _, anchor = target.partition("#")
            path = page.parent / name if name else page
            assert path.exists(), target
            assert not anchor or anchor in anchors(path), target


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in KNOWN if f"handrail {name}" not in manual] == []


def test_every_setting_is_listed_with_its_default():
    page = (ROOT / "docs/settings.md").read_text()
    rows = re.findall(r"(?m)^\| `([\w.]+)` \| (?:`(.*?)` )?\|", page.partition("\n## Keys")[2])
    listed = {key: json.loads(default) if default else None for key, default in rows}
    defaults = {}
    for name, value in vars(Settings()).items():
        if is_dataclass(value) and name not in listed:
            defaults |= {f"{name}.{key}": item or None for key, item in vars(value).items()}
        else:
            defaults[name] = None if is_dataclass(value) else value or None
    assert listed == defaults
    named = {name for name in VARIABLES if not name.startswith("HANDRAIL_MODEL_")}
    assert [name for name in named if f"`{name}`" not in page] == []
