"""What proof costs: checks in a large tree, and installs for one card after another."""

import json
import os
import subprocess
import threading
import time

from tests.benchmarks.endpoint import Reply, writing
from tests.benchmarks.figure import Figure, side_by_side
from tests.support.cli import PROGRAM
from tests.support.git import commit, git, init_repository, write
from tests.support.projects import manifest
from tests.support.registry import Registry

CHECKS, TREE_FILES = 30, 50_000
PACKAGES, FILES_EACH, FILE_BYTES = 100, 150, 20_000  # 300 MB
CARDS = 3


def _task(bench, root, *flags):
    number = len(git(root, "for-each-ref").splitlines())
    bench.endpoint.start(lambda step: Reply() if step else writing(number))
    command = [PROGRAM, "task", "agent-0", "--json", *flags]
    ran = subprocess.run(command, cwd=root, env=bench.env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-2_000:]
    return json.loads(ran.stdout)["id"]


def checks(bench):
    journal = bench.journal()
    root = init_repository(journal.workspace.root)
    write(root, {f"d{n // 100}/f{n}.txt": f"{n}\n" for n in range(TREE_FILES)})
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "-m", "Begin")
    setup = '[project]\nsetup = "mkdir -p out && echo 0 > out/state"\n'
    commit(root, {".gitignore": "out\n", "handrail.toml": setup})
    bench.milliseconds(PROGRAM, "trust", cwd=root)
    (root / "out").mkdir()
    scripts = [f"sleep 0.2; echo {n} > out/state" for n in range(CHECKS)]

    def ours():
        card = _task(bench, root, *(part for each in scripts for part in ("--check", each)))
        replied = journal.events(card, kinds=["reply"], last=1)[0].at
        return journal.events(card, kinds=["round"], last=1)[0].at - replied

    def by_hand():
        return sum(bench.milliseconds("bash", "-c", each, cwd=root) for each in scripts) / 1000

    taken, bare = side_by_side(3, ours, by_hand)
    what = f"Last reply to verdict: {CHECKS} checks, {TREE_FILES:,} files"
    yield Figure(what, taken, "s", 1.2, bare, "by hand, in turn")


def installs(bench):
    registry = bench.enter_context(Registry())
    threading.Thread(target=registry.serve_forever, daemon=True).start()
    bench.callback(registry.shutdown)
    names = [f"part-{n}" for n in range(PACKAGES)]
    for name in names:
        filler = os.urandom(FILE_BYTES // 16).hex() * 8
        registry.add_npm(name, {f"f{n}.js": f"// {n} {filler}" for n in range(FILES_EACH)})
    mirrors = registry.settle(bench.folder / "home")
    bench.env |= {name: str(value) for name, value in mirrors.items() if value}
    journal = bench.journal()
    files = {"package.json": manifest(test="node -e 'require(`part-0/f0`)'", needs=names)}
    root = init_repository(journal.workspace.root, files | {".gitignore": "node_modules\n"})
    bench.milliseconds("npm", "install", "--package-lock-only", cwd=root)
    git(root, "add", "package-lock.json")
    git(root, "commit", "--quiet", "-m", "Lock")
    flags = ("--tests", "--approvals", "never")

    def next_card():
        card = _task(bench, root, *flags)
        asked_at = bench.endpoint.asked_at[0] + time.time() - time.perf_counter()
        waited = asked_at - journal.card(card).created_at
        bench.milliseconds(PROGRAM, "merge", card, cwd=root)
        return waited

    def fresh():
        subprocess.run(["rm", "-rf", "node_modules", bench.folder / "home/.npm"], cwd=root)
        return bench.milliseconds("npm", "ci", cwd=root) / 1000

    waited, bare = side_by_side(CARDS, next_card, fresh)
    told = [e.data["text"] for c in journal.cards() for e in journal.events(c.id, kinds=["setup"])]
    what = f"Installs of one lock file, over {CARDS + 1} cards and their merges"
    yield Figure(what, len(told), "install", 1)
    what = "A later card to its first request, with 300 MB of `node_modules`"
    yield Figure(what, waited, "s", 0.25, bare, "a fresh install")
