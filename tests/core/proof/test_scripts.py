import subprocess

import pytest

from handrail.core.proof.scripts import strictly


def run(script, folder):
    command = ["bash", "-c", strictly(script)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "script",
    [
        "false\ntrue",
        "false; true",
        "test a = b\necho done",
        "echo a | grep -q b\ntrue",
        "! true\ntrue",
        "true; ! true\ntrue",
        "test -f missing && grep -q a missing\ntrue",
        "false &&\n  true\ntrue",
        "for n in 1 2; do\n  test $n = 2\ndone",
        "out=$(false)\ntrue",
        "true\ntest $? = 2\ntrue",
        "true; test $? = 2\ntrue",
        "false\ncode=$?\ntest $code = 0\ntrue",
        "false\ntest $? = 1\nfalse\ntrue",
        "false\nsh -c 'exit 2'; test $? = 2",
        "false; sh -c 'exit 2'; test $? = 2; false",
        "true && exit 1\ntrue",
    ],
)
def test_a_failing_line_fails_the_check(script, tmp_path):
    assert run(script, tmp_path).returncode != 0


@pytest.mark.parametrize(
    "script",
    [
        "true\n\n# a comment && more\ntrue # and one here",
        "! false\ntrue",
        "sh -c 'exit 2'\ntest $? = 2\ntrue",
        "sh -c 'exit 2'\n# It must refuse.\nif [ $? != 2 ]; then\n  exit 1\nfi\ntrue",
        "sh -c 'exit 2'; test $? = 2",
        "out=$(sh -c 'echo no; exit 2'); code=$?\ntest $code$out = 2no",
        "code=0\nsh -c 'exit 2' || code=$?\ntest $code = 2",
        "set +e\nfalse\nset -e\ntrue",
        "false && { echo wrong; exit 1; }\ntrue",
        "false || true\ntrue",
        "if false; then exit 1; fi\ntrue",
        "sh -c 'echo usage; exit 2' | grep -q usage\ntrue",
        "cat > a <<'E'\n! x && y $?\nE\ntest \"$(cat a)\" = '! x && y $?'",
        "true && test a \\\n  = a\ntrue",
    ],
)
def test_what_a_script_expects_to_fail_does_not_fail_it(script, tmp_path):
    ran = run(script, tmp_path)
    assert (ran.returncode, ran.stderr) == (0, "")


@pytest.mark.parametrize("line", ["test a = b", "! test a = a", "test a = b && true"])
def test_the_line_that_failed_is_named(line, tmp_path):
    assert run(f"true\n{line}\ntrue", tmp_path).stderr == f"[failed: {line}]\n"
