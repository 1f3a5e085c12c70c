"""What weak models write: broken JSON, calls as text, and think tags."""

import json
from collections import defaultdict
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.model.arguments import read_arguments
from handrail.core.model.reading import read_draft
from handrail.core.model.wire.draft import Draft
from tests.core.model.talk import HELLO, WRITE, after
from tests.support.endpoint import say

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
AWKWARD = st.lists(st.sampled_from("a\"'\\{}[],: \n"), max_size=8).map("".join)
CALL = '{"name": "write_file", "arguments": {"path": "a"}}'
TAGS = "<function=write_file>\n<parameter=path>\na\n</parameter>\n</function>"


def read(text, tools=(WRITE,), cut=False):
    return read_draft(Draft(lambda *_: None, text=[text], cut=cut), tools)


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("", {}),
        ("null", {}),
        ('{"a": "one\ntwo\t"}', {"a": "one\ntwo\t"}),
        ('{"a": [1, 2,], "b": ",}",}', {"a": [1, 2], "b": ",}"}),
        (
            """{'a': 'it\\'s "so"', 'b': True, 'c': None}""",
            {"a": 'it\'s "so"', "b": True, "c": None},
        ),
        ('{path: "a: b", n: -1.5e3}', {"path": "a: b", "n": -1500}),
        ('```json\n{"a": "```"}\n```', {"a": "```"}),
        ('"{\\"a\\": 1}"', {"a": 1}),
        ('{"a": "x"', {"a": "x"}),
        ('{"a": "x"}}', {"a": "x"}),
    ],
)
def test_json_with_one_meaning_is_repaired(text, arguments):
    assert read_arguments(text) == arguments


@pytest.mark.parametrize(
    "text",
    [
        '{"content": "half a fi',
        '{"content": "print("hi")"}',
        '{"path": "C:\\new\\dir"}',
        '{"files": ["a", "b"',
        '{"line": 12',
        '{"path": "a",',
        '{"path": ',
        "{",
        "}",
        '{"a": 1}{"a": 2}',
        '{"a": 1 2}',
        '{"a": yes}',
        '{"a": NaN}',
        '{"a": 1e999}',
        '["a"]',
        "ls -la",
        pytest.param("[" * 100_000, id="deep"),
        pytest.param('{"a": "' + '\\"' * 300_000, id="long"),
    ],
)
def test_json_that_needs_a_guess_is_refused(text):
    with pytest.raises(ValueError, match=r"\w"):
        read_arguments(text)


@quick
@given(st.dictionaries(AWKWARD, AWKWARD | st.integers(), max_size=3), st.data())
def test_no_cut_ever_yields_part_of_a_value(arguments, data):
    text = json.dumps(arguments)
    try:
        got = read_arguments(text[: data.draw(st.integers(0, len(text)))])
    except ValueError:
        return
    assert got.items() <= arguments.items()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"I will.\n<tool_call>\n{CALL}\n</tool_call>", "I will."),
        (f"<tool_call>[{CALL}]</tool_call> Next.", "Next."),
        (f"<tool_call>{CALL}", ""),
        (f"```xml\n<tool_call>{CALL}</tool_call>\n```", ""),
        ("<tool_call>{'name': 'write_file', 'parameters': {'path': 'a'}}</tool_call>", ""),
        ('<tool_call>{"name": "write_file", "arguments": "{\\"path\\": \\"a\\"}"}</tool_call>', ""),
        (f"<tool_call>\n{TAGS}\n</tool_call>", ""),
        (f"I use `write_file`.\n{TAGS}\n</tool_call>", "I use `write_file`."),
        ("<function=write_file><parameter=path>a</parameter>", ""),
        ('<function=write_file>{"path": "a"}</function>', ""),
        (CALL, ""),
        (f"```json\n{CALL}\n```", ""),
        (f"<think>Or <tool_call>{CALL}</tool_call>?</think>{TAGS}", ""),
    ],
)
def test_a_call_written_as_text_is_a_call(text, words):
    said, _, calls = read(text)
    assert said == words
    assert [(one.name, one.arguments) for one in calls] == [("write_file", {"path": "a"})]


@pytest.mark.parametrize(
    "text",
    [
        f"Models write `<tool_call>{CALL}</tool_call>` at times.",
        f"Like this:\n```\n{TAGS}\n```\nThat is all.",
        "The <tool_call> tag opens one.",
        '{"name": "left-pad", "version": "1.0.0"}',
        "[]",
        f"The format is {CALL}.",
    ],
)
def test_talk_about_calls_is_only_talk(text):
    assert read(text) == (text, "", ())


@pytest.mark.parametrize("loop", ["<tool_call>", "<function=f>", "<parameter=a>", '<tool_call>{"'])
def test_a_model_stuck_in_a_loop_of_tags_is_read_to_the_end(loop):
    calls = read("<function=write_file>" + loop * 20_000)[2] + read(loop * 20_000)[2]
    assert calls
    assert all(one.error for one in calls)


def test_an_agent_without_tools_makes_no_calls():
    assert read(TAGS, tools=()) == (TAGS, "", ())


def test_several_written_calls_keep_their_order_and_get_ids():
    other = '<tool_call>{"name": "unknown", "arguments": {}}</tool_call>'
    calls = read(f"<tool_call>{CALL}{other}\n{TAGS}")[2]
    assert [one.name for one in calls] == ["write_file", "unknown", "write_file"]
    assert len({one.id for one in calls}) == 3


@pytest.mark.parametrize("content", ["  12\n", "{}</tool_call> `", "a</parameter>b</function>", ""])
def test_a_written_value_stays_as_written_unless_its_type_is_another(content):
    tags = f"<parameter=content>\n{content}\n</parameter><parameter=mode>7</parameter>"
    arguments = {"content": content, "mode": 7}
    as_json = json.dumps({"name": "write_file", "arguments": arguments})
    for text in f"<function=write_file>{tags}</function>", f"<tool_call>{as_json}</tool_call>":
        assert [one.arguments for one in read(text)[2]] == [arguments]


@pytest.mark.parametrize("cut", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "hal',
        "<function=write_file><parameter=path>a</parameter><parameter=content>hal",
    ],
)
def test_half_a_written_call_is_an_error_for_the_model(text, cut):
    (call,) = read(text, cut=cut)[2]
    assert (call.name, call.arguments) == ("write_file", {})
    assert ("token limit" if cut else "not valid JSON") in call.error


@pytest.mark.parametrize(
    ("text", "words", "thought"),
    [
        ("\n<think>\nHm.\n</think>\n\nHi", "Hi", "Hm."),
        ("Hm.\n</think>\nHi", "Hi", "Hm."),
        ("<think>Hm, and", "", "Hm, and"),
        ("Strip `</think>` tags.", "Strip `</think>` tags.", ""),
        ("Parse <think>x</think> too.", "Parse <think>x</think> too.", ""),
    ],
)
def test_think_tags_part_reasoning_from_words(text, words, thought):
    assert read(text) == (words, thought, ())


@quick
@given(st.sets(st.integers(0, 40)))
def test_think_tags_are_not_shown_wherever_the_stream_cuts_them(cuts):
    text, shown = "<think>Let me see, 1 < 2.</think>It is <b>.", defaultdict(list)
    draft = Draft(lambda kind, fragment: shown[kind].append(fragment))
    edges = [0, *sorted(cuts), len(text)]
    for start, end in pairwise(edges):
        draft.add_text(text[start:end])
    assert "".join(shown["reasoning"]) == "Let me see, 1 < 2."
    assert "".join(shown["text"]) == "It is <b>."


async def test_a_written_call_goes_back_as_a_real_one(endpoint, connect, wire):
    endpoint.script([say(f"<tool_call>{CALL}</tool_call>"), "Done."])
    model = await connect(wire=wire)
    await model.ask(after(HELLO, await model.ask(HELLO)))
    turn = endpoint.requests[1].messages[1]
    assert (turn.text, turn.calls[0][1:]) == ("", ("write_file", '{"path": "a"}'))
