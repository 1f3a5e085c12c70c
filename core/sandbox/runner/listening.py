"""Runs `go test` or `cargo test` so that it names each test, and keeps a copy of what it says."""

import os
import re
import subprocess
import sys
from pathlib import Path

_ROUTINE = re.compile(rb"=== (?:RUN|PAUSE|CONT|NAME) |\s*--- (?:PASS|SKIP): ")


def main() -> None:
    program, *words = sys.argv[1:]
    name, results = Path(program).name, os.environ.pop("HANDRAIL_RESULTS")
    command = next((word for word in words if word[:1] not in "-+"), "")
    if command != "test" or {"-json", "-c", "-list", "--list", "--no-run"} & {*words}:
        os.execv(program, [program, *words])
    hushed = name == "go" and "-v" not in words
    if hushed:
        words.insert(words.index("test") + 1, "-v")
    words = [word for word in words if name == "go" or word not in ("-q", "--quiet")]
    with (
        Path(results, f"{name}-{os.getpid()}.txt").open("wb") as copy,
        subprocess.Popen(
            [program, *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as run,
    ):
        for line in run.stdout or ():
            copy.write(line)
            if not (hushed and _ROUTINE.match(line)):
                sys.stdout.buffer.write(line)
                sys.stdout.buffer.flush()
    sys.exit(run.returncode if run.returncode >= 0 else 128 - run.returncode)
