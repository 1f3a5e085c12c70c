import pytest
from PIL import Image

from handrail.core.agent import attachments
from handrail.core.agent.attachments import as_mentions, attach, attachments_of
from handrail.core.base.errors import Refused
from handrail.core.board import commands
from tests.support.endpoint import call, calls
from tests.support.git import write


@pytest.fixture
def root(workspace, tmp_path):
    write(workspace.root, {"src/a.py": "print(1)\n", ".env": "A=1\n", "font.bin": "\0\1"})
    write(tmp_path, {"notes.txt": "outside\n", ".cache/log.txt": "", "empty/x": ""})
    Image.new("RGB", (30, 20)).save(tmp_path / "my shot.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "my shot.png").read_bytes()[:50])
    return workspace.root


def test_what_a_text_attaches(root):
    out = root.parent
    expected = {
        "Fix @src/a.py:12, and (@src/a.py).": ["a.py"],
        f'See @../notes.txt and @"{out}/my shot.png"': ["notes.txt", "my shot.png"],
        f"Dropped {out}/my\\ shot.png": ["my shot.png"],
        f"Dropped '{out}/my shot.png' file://{out}/notes.txt": ["my shot.png", "notes.txt"],
        "Mail me@src/a.py about @types/node, @src, @\0 and `@src/a.py`": [],
        "```\n@src/a.py\n```": [],
        f'File "{out}/notes.txt", line 3 /etc/hostname {out}/.cache/log.txt {root}/font.bin': [],
    }
    found = {text: attachments_of(text, [root]) for text in expected}
    assert {t: [f.name.rpartition("/")[2] for f in found[t]] for t in found} == expected
    assert as_mentions(f"{out}/my shot.png\n{root}/src/a.py\n", root).endswith('png" @src/a.py ')
    assert as_mentions(f"Open {out}/notes.txt", root) is None


def test_a_file_that_cannot_be_attached_is_refused_with_the_reason(root, monkeypatch):
    (root / "harmless.txt").symlink_to(root / ".env")
    monkeypatch.setattr(attachments, "MOST_FILES", 1)
    with (root / "huge.log").open("wb") as file:
        file.truncate(attachments.FILE_BYTES + 1)
    for text, given, reason in [
        ("@.env", [], "may hold secrets.*take the @ off"),
        ("", ["harmless.txt"], "may hold secrets"),
        ("@font.bin", [], "neither text nor"),
        ("", ["gone.txt"], "does not exist"),
        ("", ["src"], "is not a file"),
        ("", ["huge.log"], "limit of 20 MiB"),
        ("", ["../cut.png"], "damaged"),
        ("@src/a.py @../notes.txt", [], "1 files at most"),
    ]:
        with pytest.raises(Refused, match=reason):
            attachments_of(text, [root], [root / each for each in given])


@pytest.mark.parametrize("sees", [True, False])
def test_files_reach_the_model_and_can_be_read_again(desk, root, endpoint, sees):
    desk.set(endpoint=endpoint.address(images=sees))
    (root / "long.log").write_text("a line\n" * 50_000)
    files = attachments_of(f'@long.log @"{root.parent}/my shot.png"', [root])

    def read_again(request):
        copies = [each.split()[0] for each in request.last.split("copy is at ")[1:]]
        return calls(*(call("read_file", path=each, offset=20_000, limit=1) for each in copies))

    card = desk.add("Look", read_again, "Seen.", queue=True)
    desk.journal.transact(attach, "ada", card, files)
    (root.parent / "my shot.png").unlink()
    desk.do(commands.resume, card)
    desk.ended(card)
    first, second = endpoint.requests
    assert "a line\na line" in first.last and "characters left out" in first.last
    assert "20000\ta line" in second.text and "is an image of 30×20" in second.text
    assert (first.images, second.images) == ((1, 2) if sees else (0, 0))
    warned = [each for each in desk.journal.events(card) if "takes no images" in each.fact.text]
    assert [each.kind for each in warned] == ([] if sees else ["notice", "result"])
