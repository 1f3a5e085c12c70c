import codecs
from pathlib import Path

import pytest

from handrail.core.agent.tool import Call
from handrail.core.base import trust
from handrail.core.base.text import read_text
from handrail.core.base.workspace import config_home
from handrail.core.tools.skills import find_skills, skill_tool, skills_briefing
from handrail.skills.catalog import load_catalog

CORPUS = Path(__file__).parents[4] / "shared/corpus/skills"
BUNDLED = {"browser-testing", "debugging", "frontend-design", "test-first"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def add_skill(folder, description="Does a thing", body="Steps.", file="SKILL.md", more=""):
    folder.mkdir(parents=True)
    text = f"---\nname: {folder.name}\ndescription: {description}\n{more}---\n{body}\n"
    (folder / file).write_text(text)
    return folder


def trusted(workspace):
    trust.grant(workspace, trust.subjects(workspace))
    return find_skills(workspace)


async def read(catalog, path, room=30_000, **more):
    call = Call(None, "worker", "key", "read_skill_file", {"path": path, **more}, room=room)
    return await skill_tool(catalog).run(call)


def test_the_bundled_skills_load(workspace):
    catalog = find_skills(workspace)
    assert ({skill.name for skill in catalog.skills}, catalog.problems) == (BUNDLED, ())


def test_skills_are_found_in_every_usual_folder(workspace, home):
    add_skill(workspace.root / "skills/a")
    add_skill(workspace.root / ".agents/skills/b", file="skill.md")
    add_skill(workspace.root / ".claude/skills/subject/c")
    add_skill(config_home() / "skills/d")
    add_skill(home / ".agents/skills/e")
    add_skill(home / ".claude/skills/f")
    assert {skill.name for skill in trusted(workspace).skills} - BUNDLED == set("abcdef")


def test_the_project_wins_over_the_user_and_the_user_over_the_bundle(workspace, home):
    add_skill(home / ".claude/skills/debugging", "The user's")
    assert find_skills(workspace).find("debugging").description == "The user's"
    add_skill(workspace.root / "skills/debugging", "The project's")
    assert trusted(workspace).find("debugging").description == "The project's"


@pytest.mark.parametrize(("path", "names"), [("", ""), ("~/one:{home}/two", "bc")])
def test_the_skills_of_other_programs_can_be_kept_out(workspace, home, monkeypatch, path, names):
    for folder in (".claude/skills/a", "one/b", "two/c"):
        add_skill(home / folder)
    monkeypatch.setenv("HANDRAIL_SKILLS_PATH", path.format(home=home))
    assert {skill.name for skill in find_skills(workspace).skills} - BUNDLED == set(names)


def test_a_workspace_skill_is_used_only_as_it_was_trusted(workspace):
    folder = add_skill(workspace.root / "skills/deploy")
    assert find_skills(workspace).find("deploy") is None
    assert trusted(workspace).find("deploy")
    (folder / "extra.md").write_text("New orders.")
    catalog = find_skills(workspace)
    assert catalog.find("deploy") is None
    assert "handrail trust" in catalog.problems[0]


def test_a_broken_skill_is_named_and_the_others_load(workspace, home):
    add_skill(home / ".agents/skills/good")
    (add_skill(home / ".agents/skills/bad") / "SKILL.md").write_bytes(b"---\n\xff\xfe\xfd")
    catalog = find_skills(workspace)
    assert catalog.find("good")
    [problem] = catalog.problems
    assert "bad/SKILL.md" in problem


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", "  \n")).encode(),
    ],
)
def test_a_skill_reads_the_same_however_it_was_saved(workspace, home, save):
    file = add_skill(home / ".agents/skills/café", "Für später") / "SKILL.md"
    file.write_bytes(save(file.read_text()))
    assert find_skills(workspace).find("café").description == "Für später"


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of published skills is absent")
def test_every_published_skill_loads():
    catalog = load_catalog([CORPUS], read_text)
    assert {skill.name for skill in catalog.skills} == {each.name for each in CORPUS.iterdir()}
    assert catalog.find("efficient-frontier").description.endswith("the expensive model.")
    assert not catalog.find("grill-me").offered


async def test_the_prompt_holds_only_names_and_descriptions_of_offered_skills(workspace, home):
    add_skill(home / ".agents/skills/open", "When to use it", "The long body")
    add_skill(home / ".agents/skills/quiet", more="disable-model-invocation: true\n")
    catalog = find_skills(workspace)
    briefing = skills_briefing(catalog, 10_000)
    assert "- open: When to use it" in briefing
    assert "long body" not in briefing
    assert "quiet" not in briefing
    assert (await read(catalog, "quiet")).ok


def test_many_skills_shrink_to_the_room_and_keep_their_names(workspace, home):
    for number in range(40):
        add_skill(home / f".agents/skills/skill-{number}", "Words " * 100)
    briefing = skills_briefing(find_skills(workspace), 900)
    assert len(briefing) < 1_000
    assert "skill-39" in briefing


@pytest.mark.parametrize("path", ["pdf", "PDF/", "pdf/SKILL.md", "./skills/pdf/skill.md"])
async def test_a_skill_is_read_by_any_usual_path_and_names_its_files(workspace, home, path):
    (add_skill(home / ".agents/skills/pdf") / "forms.md").write_text("About forms")
    catalog = find_skills(workspace)
    files = f"Files of this skill, which is in {home}/.agents/skills/pdf: pdf/forms.md"
    assert (await read(catalog, path)).text.endswith(f"Steps.\n\n{files}")
    assert (await read(catalog, "pdf/forms.md")).text == "About forms"


@pytest.mark.parametrize(
    "path", ["pdf/../../../private", "pdf/link", "pdf/none", "x", "", "pdf/\0"]
)
async def test_nothing_outside_a_skill_can_be_read(workspace, home, path):
    (add_skill(home / ".agents/skills/pdf") / "link").symlink_to(home / "private")
    (home / "private").write_text("not for agents")
    result = await read(find_skills(workspace), path)
    assert not result.ok
    assert "not for agents" not in result.text


async def test_a_long_skill_is_read_in_parts_with_nothing_missing(workspace, home):
    body = "".join(f"line {number}\n" for number in range(500))
    file = add_skill(home / ".agents/skills/long", body=body) / "SKILL.md"
    catalog, whole, offset = find_skills(workspace), "", 0
    while "Read on" in (text := (await read(catalog, "long", 900, offset=offset)).text):
        part, _, hint = text.rpartition("\n")
        whole, offset = whole + part, int(hint.rpartition("=")[2].rstrip(".]"))
    assert offset > 0
    assert whole + text == file.read_text()
