from pathlib import Path

import pytest

from handrail.skills.skill import DESCRIPTION_LIMIT, BrokenSkill, parse_skill

PATH = Path("skills/folder/SKILL.md")


def parsed(front, body="Body\n\n---\n\ndescription: not this one\n"):
    return parse_skill(PATH, f"---\n{front}\n---\n{body}")


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("description: Plain words", "Plain words"),
        ("description: Use when: it is late", "Use when: it is late"),
        ("description: Use when: it is late\n  or dark", "Use when: it is late or dark"),
        ('description: "Quoted: \\"so\\""', 'Quoted: "so"'),
        ("description: 'It''s quoted'", "It's quoted"),
        ('description: "Fast" is not all', '"Fast" is not all'),
        ("description: >-\n  Folded\n  text: here\nlicense: MIT", "Folded text: here"),
        ("description: |\n  Two\n\n  lines", "Two lines"),
        ("description:\n  On the next line", "On the next line"),
        ("argument-hint: [a] [b]\ndescription: After a hint", "After a hint"),
        ("description: Real\nmetadata:\n  description: nested", "Real"),
        ("description: [beta] Brackets", "[beta] Brackets"),
        ("description: `code` first", "`code` first"),
        ("description: *stars* first", "*stars* first"),
        ("description: yes", "yes"),
        ("Description:\tTabbed  ", "Tabbed"),
        ("  name: x\n  description: Indented", "Indented"),
        ("# a comment\ndescription: Words # and another", "Words"),
        ("description: 日本語の説明", "日本語の説明"),
    ],
)
def test_a_description_reads_as_its_author_meant(front, description):
    assert parsed(front).description == description


def test_the_name_may_differ_from_the_folder_or_be_left_to_it():
    assert parsed("name: other\ndescription: d").name == "other"
    assert parsed("name: 2048\ndescription: d").name == "2048"
    assert parsed("description: d").name == "folder"


@pytest.mark.parametrize(("value", "offered"), [("true", False), ('"True"', False), ("no", True)])
def test_a_skill_can_keep_itself_out_of_the_prompt(value, offered):
    assert parsed(f"description: d\ndisable-model-invocation: {value}").offered is offered


def test_a_long_or_deeply_nested_description_is_bounded():
    assert len(parsed(f"description: {'word ' * 900}").description) == DESCRIPTION_LIMIT
    assert parsed(f"description:\n  {'- ' * 2000}x").description.startswith("- - -")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no front matter"),
        ("# Just a heading\n---\n", "no front matter"),
        ("---\nname: x\ndescription: d\n", "does not end"),
        ("---\nname: x\n---\n", "no description"),
        ("---\n---\n", "no description"),
        (f"---\nname: {'x' * 65}\ndescription: d\n---\n", "at most 64"),
        ("---\nname: ../up\ndescription: d\n---\n", "no slash"),
    ],
)
def test_a_broken_skill_is_named_with_its_cause(text, cause):
    with pytest.raises(BrokenSkill, match=cause) as raised:
        parse_skill(PATH, text)
    assert str(PATH) in str(raised.value)
