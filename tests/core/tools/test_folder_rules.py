from tests.support.endpoint import call
from tests.support.git import init_repository


def test_a_folders_rules_come_once_and_from_the_persons_checkout(handrail, endpoint, workspace):
    rules = {"web/AGENTS.md": "Use tabs. @../docs/css.md", "docs/css.md": "No floats."}
    rules |= {"api/CLAUDE.md": "Type it all.", ".claude/CLAUDE.md": "Be brief."}
    init_repository(workspace.root, rules | {"web/src/a.js": "1", "top.txt": "1"})
    endpoint.script(
        [
            call("read_file", path="top.txt"),
            call("read_file", path="web/src/a.js"),
            call("write_file", path="web/new/b.js", content="2"),
            call("run_bash", command="echo Type nothing. > api/CLAUDE.md"),
            "Done.",
        ]
    )
    handrail("task", "Tidy up", "--approvals", "never")
    first, top, web, again, api = endpoint.requests[:5]
    assert "Be brief." in first.system and "Use tabs" not in first.system
    assert top.last == "1\t1"
    assert "rules for web/:\n\nUse tabs." in web.last and "No floats." in web.last
    assert again.last.endswith("(+1 −0).")
    assert "rules for api/:\n\nType it all." in api.last
