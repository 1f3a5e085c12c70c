import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from handrail.core.base.decoding import decode, read_about

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)
texts = st.text(st.characters(codec="utf-8", exclude_characters="\ufeff"))


@quick
@given(text=texts)
@example("£")
@example("# coding: cp1252\nx = 'é'\n")
@example("| 1.33× | ≤ 1.5× |\n" * 300)
def test_unicode_is_never_taken_for_another_encoding(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert decode(text.encode(encoding))[0] == text


@pytest.mark.parametrize("text", ["£", "ação ações não", "“a” — ‘b’ … €5", "A\u00a0=\u00a0“b”"])
def test_windows_1252_is_read_however_short_and_odd(text):
    assert decode(text.encode("cp1252")) == (text, "cp1252", b"")


@quick
@given(
    start=st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"+/v8"]),
    rest=st.binary(),
)
def test_any_bytes_can_be_written_back(start, rest):
    text, encoding, mark = decode(start + rest)
    assert mark + text.encode(encoding) == start + rest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_part_of_a_file_ends_between_characters(encoding):
    text = "a😀日 b é😀  " * 9
    for size in range(8, 60, 2):
        part = decode(read_about(io.BytesIO(text.encode(encoding)), size))[0]
        assert part and text.startswith(part)
