"""What the manual's prose and tables name or state is what the code has."""

import json
import re
from dataclasses import is_dataclass
from pkgutil import resolve_name

import pytest

from handrail.core.settings.schema import Settings
from handrail.core.settings.sources import VARIABLES
from handrail.tui.cli.main import KNOWN, command_parser, top_parser
from tests.support.manual import PAGES, ROOT, tokens

# The rows of docs/limits.md by how they begin, each with the constants of its figures in order.
LIMITS = {
    "A prompt": "core.board.commands:TEXT_LIMIT",
    "An attachment": "core.agent.attachments:FILE_BYTES MOST_FILES",
    "A settings file": "core.base.text:FILE_LIMIT",
    "TOML or JSON": "core.base.nesting:NESTING_LIMIT",
    "A skill": "skills.skill:FRONT_MATTER_LIMIT NAME_LIMIT DESCRIPTION_LIMIT",
    "A folder that is to be trusted": "core.base.trust:FILES_LIMIT BYTES_LIMIT",
    "A plain folder": "core.git.start:SEED_FILES SEED_BYTES",
    "A workspace that a Hand sees": "core.sandbox.walls:VIEWED_FOLDERS",
    "A Hand's manifest": "hands.source:PROMPT_LIMIT",
    "A Hand's file trigger": "hands.file_trigger:ENTRY_LIMIT",
    "A specification pack": "core.jobs.package.pack:PACK_LIMIT",
    "A reply of a model": (
        "core.model.wire.draft:REPLY_CHARACTERS MOST_CALLS core.base.nesting:NESTING_LIMIT "
        "core.model.transport:REPLY_BYTES"
    ),
    "One line of a stream": "core.base.network:MESSAGE_BYTES",
    "An MCP server": "core.tools.mcp:TOOLS_LIMIT DESCRIPTION_LIMIT IMAGES_LIMIT",
    "An image": "core.model.wire.history:IMAGE_PIXELS IMAGE_BYTES",
    "A Hand's memory": "hands.memory:ENTRY_LIMIT KEY_LIMIT VALUE_LIMIT",
    "A plan": "hands.custodian.plan:ACTION_LIMIT",
    "A package": "core.jobs.package.source:FILE_COUNT_LIMIT SIZE_LIMIT",
    "A card's diff": "core.git.diff:DIFF_LIMIT",
    "A check's output": "core.board.evidence:OUTPUT_LIMIT",
    "`run_bash`": (
        "core.sandbox.sandbox:SCRIPT_BYTES DEFAULT_SECONDS core.tools.shell:LONGEST_SECONDS"
    ),
    "A command's output": "core.sandbox.output:SHOWN_CHARACTERS KEPT_BYTES KEPT_FILES",
    "`read_file`": "core.tools.files:READ_LINES LINE_CHARACTERS READ_BYTES",
    "`write_file`": "core.tools.editing:FILE_BYTES core.sandbox.reach:PATH_DEPTH",
    "`list_files`": "core.sandbox.runner.find:ENTRIES",
    "`search_files`": (
        "core.sandbox.runner.find:MATCHES SEARCHED_BYTES core.tools.files:SEARCH_SECONDS"
    ),
    "`web_fetch`": "core.tools.web:BYTES_LIMIT REDIRECTS SECONDS core.tools.page_text:CPU_SECONDS",
    "A browser visit": (
        "core.tools.browser_steps:MOST_STEPS core.sandbox.runner.steps:PICTURES "
        "core.tools.browser:VISIT_SECONDS core.tools.browser_steps:LONGEST_SLEEP "
        "core.sandbox.server:STARTING_SECONDS"
    ),
    "One unfolded log entry": "tui.widgets.log.entries:SHOWN_CHARACTERS",
    "Rendered as Markdown": "tui.render.markup:MARKDOWN_LIMIT HIGHLIGHT_LIMIT",
    "A line in the Diff tab": "tui.widgets.diff_rows:LINE_LIMIT",
    "An approval's preview": "tui.widgets.approvals:PREVIEW_LIMIT",
    "The clipboard": "tui.terminal.outside:CLIPBOARD_LIMIT",
    "Files offered": "tui.dialogs.file_names:FILE_LIMIT",
}


def inline(page, kind):
    return [child for each in tokens(page) for child in each.children or () if child.type == kind]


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


def test_every_stated_limit_is_the_one_in_the_code():
    rows = re.findall(r"(?m)^\| (.*) \| (.*\d.*) \|$", (ROOT / "docs/limits.md").read_text())
    stated = {}
    for what, limit in rows:
        figures = re.findall(r"(\d+(?:,\d{3})*)( MiB)?", limit)
        key = next(filter(what.startswith, LIMITS), what)
        stated[key] = [int(n.replace(",", "")) << (20 if unit else 0) for n, unit in figures]
    assert stated == {what: list(constants(names)) for what, names in LIMITS.items()}


def constants(names):
    """A name with no module is in the module of the one before."""
    module = ""
    for each in names.split():
        given, _, name = each.rpartition(":")
        module = given or module
        yield resolve_name(f"handrail.{module}:{name}")
