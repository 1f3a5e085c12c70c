from handrail.core.board.evidence import Check
from handrail.core.jobs.build.contract import (
    edits_of_checks,
    read_contract,
    with_checks,
    with_earlier_steps,
)
from handrail.core.journal.records import Document
from tests.support.builds import contract

TEXT = """\
# Contract
```setup
npm ci
```
### **Fifteen** prints `FizzBuzz`
Some prose.
```check
# a comment, not a heading
run 15
```
```sh
not a check
```
1. [ ] In a list:
   ~~~ CHECK
   if true; then
     run 3
   fi
   ~~~
   ```bash check
   run 5
   ```
- The same text again
```check
run 5
```
- Only talk
```check
# nothing runs here
```
- On the page
```browser
open index.html
```
- Cut short
```check
run
"""


def test_checks_are_named_by_what_is_above_them_and_identified_by_their_text():
    found = read_contract(TEXT)
    assert found.setup == "npm ci"
    assert [(each.name, each.script, each.kind) for each in found.checks] == [
        ("Fifteen prints FizzBuzz", "# a comment, not a heading\nrun 15", "shell"),
        ("In a list", "if true; then\n  run 3\nfi", "shell"),
        ("In a list (2)", "run 5", "shell"),
        ("On the page", "open index.html", "browser"),
    ]


def test_a_check_that_holds_a_fence_is_written_so_that_it_reads_back():
    check = Check("Fenced", "cat <<EOF\n```\nEOF", sealed=True, strict=True)
    assert read_contract(with_checks("# Contract", [check], "More")).checks == (check,)


def test_the_persons_checks_last_until_they_take_them_out():
    history = [
        ("proposer", contract(a="run a", b="run b")),
        ("person", contract(a="run a", mine="run mine", brief="run brief")),
        ("person", contract(a="run a", mine="run mine")),
        ("proposer", contract(c="run c")),
    ]
    versions = [Document("t", "contract", n, *each) for n, each in enumerate(history)]
    written, removed = edits_of_checks(versions)
    assert [(each.name, each.origin) for each in written] == [("mine", "person")]
    assert removed == {Check("", "run b").id, Check("", "run brief").id}


def test_browser_checks_share_named_steps():
    opening = "```steps browser check\nopen index.html\n```\n"
    text = f"{opening}### It plays\n```browser\nuse Browser check\nexpect sound\n```"
    found = read_contract(text)
    assert [each.script for each in found.checks] == ["open index.html\nexpect sound"]
    assert found.unread == 0


def test_a_contract_can_use_the_steps_of_an_earlier_one():
    named = {"boot": "open index.html", "Song": "use boot\nclick #new", "idle": "wait 1s"}
    earlier = "".join(f"```steps {name}\n{code}\n```\n" for name, code in named.items())
    text = "### It plays\n```browser\nuse song\nexpect sound\n```"
    whole = with_earlier_steps(text, [Document("t_1", "contract", 1, "proposer", earlier)])
    assert read_contract(whole).checks[0].script == "open index.html\nclick #new\nexpect sound"
    assert "idle" not in whole and with_earlier_steps(text, []) == text
