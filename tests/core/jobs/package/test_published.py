"""No false alarm on real packages. Each API surface comes from the language's own tools."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from handrail.core.jobs.package.inspection import inspect
from handrail.core.jobs.package.languages.catalog import choose_language
from handrail.core.jobs.package.source import read_source
from handrail.core.jobs.package.surface import read_surface

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SURFACES = Path(__file__).with_name("surfaces")

JAVASCRIPT = [
    *("semver@7.6.3", "commander@12.1.0", "ms@2.1.3", "eventemitter3@5.0.1", "qs@6.13.0"),
    *("uuid@9.0.1", "js-yaml@4.1.0", "yallist@4.0.0", "dayjs@1.11.13", "lodash@4.17.21"),
    *("nanoid@5.0.7", "p-queue@8.0.1", "quick-lru@7.0.0", "d3-array@3.2.4", "marked@14.1.2"),
]
TYPESCRIPT = ["rxjs@7.8.1", "immer@10.1.1", "reselect@5.1.1", "@tanstack/query-core@5.59.0"]
PYTHON = {
    "semver==3.0.2": "semver",
    "click==8.1.7": "click",
    "cachetools==5.5.0": "cachetools",
    "more-itertools==10.5.0": "more_itertools",
    "sortedcontainers==2.4.0": "sortedcontainers",
    "tomlkit==0.13.2": "tomlkit",
    "PyYAML==6.0.2": "yaml",
    "idna==3.10": "idna",
}
RUST = ["semver", "smallvec", "strsim", "hex", "humantime", "bytes", "base64", "either"]
GO = [
    *("github-google-uuid", "github-pkg-errors", "github-masterminds-semver"),
    *("github-spf13-pflag", "github-gorilla-mux"),
]


def run(*command, cwd, **env):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    ran = subprocess.run(
        [*map(str, command)], cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-2_000:]
    return ran.stdout


def holds(language, name, folder, exports):
    """The real surface raises no alarm, and one more name on each class and at the top does."""
    source, chosen = read_source(name, folder), choose_language(language)
    found = inspect(source, chosen, read_surface(json.dumps({"exports": exports}), name))
    print(f"{name}: {found.coverage}")
    assert (found.missing, found.problems) == ([], [])
    assert found.total > 0

    classes = [each for each in exports if each["kind"] == "class"]
    absent = [
        each | {"static_methods": [], "instance_methods": ["neverWritten"]} for each in classes
    ]
    absent.append({"name": "neverWritten", "kind": "function"})
    found = inspect(source, chosen, read_surface(json.dumps({"exports": absent}), name))
    assert len(found.missing) == len(absent)


@pytest.fixture(scope="module")
def npm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    wanted = [*JAVASCRIPT, *TYPESCRIPT, "typescript@5.6.3"]
    run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", *wanted, cwd=folder)
    shutil.copy(SURFACES / "node.mjs", folder)
    return folder


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debian")
    wanted = [f"librust-{name}-dev" for name in RUST] + [f"golang-{name}-dev" for name in GO]
    run("apt-get", "download", *wanted, cwd=folder)
    for archive in folder.glob("*.deb"):
        run("dpkg-deb", "-x", archive, archive.name.split("_")[0], cwd=folder)
    return folder


@pytest.mark.parametrize("release", JAVASCRIPT + TYPESCRIPT)
def test_packages_from_npm(npm, release):
    name, language = release.rpartition("@")[0], "ts" if release in TYPESCRIPT else "js"
    folder = npm / "node_modules" / name
    exports = json.loads(run("node", "node.mjs", name, language, cwd=npm))
    if language == "ts":
        # Without the compiled files, only the TypeScript can answer.
        sources = npm / "sources" / name
        shutil.copytree(folder / "src", sources / "src", ignore=shutil.ignore_patterns("*.js"))
        shutil.copy(folder / "package.json", sources)
        folder = sources
    holds(language, name, folder, exports)


@pytest.mark.parametrize("release", PYTHON)
def test_packages_from_pypi(tmp_path, release):
    pip = ["uv", "pip"] if shutil.which("uv") else ["pip"]
    run(*pip, "install", "--no-deps", "--target", "site", release, cwd=tmp_path)
    script = [sys.executable, "-S", SURFACES / "python.py", PYTHON[release]]
    exports = json.loads(run(*script, cwd=tmp_path, PYTHONPATH="site"))
    holds("python", release.partition("==")[0], tmp_path / "site", exports)


@pytest.mark.parametrize("name", GO)
def test_go_packages_from_debian(debian, name):
    files = (debian / f"golang-{name}-dev/usr/share/gocode/src").rglob("*.go")
    folder = min(files, key=lambda path: len(path.parts)).parent
    shown = run("go", "run", SURFACES / "surface.go", "--", folder, cwd=debian)
    holds("go", folder.name, folder, json.loads(shown))


@pytest.mark.parametrize("name", RUST)
def test_crates_from_debian(debian, name):
    [folder] = (debian / f"librust-{name}-dev/usr/share/cargo/registry").iterdir()
    edition = "2018" if "edition" in (folder / "Cargo.toml").read_text() else "2015"
    run(
        *("rustdoc", "src/lib.rs", "--crate-name", name, "--edition", edition, "-o", debian),
        *("--cfg", 'feature="std"', "--cfg", 'feature="alloc"', "--cap-lints", "allow"),
        *("-Zunstable-options", "--output-format", "json"),
        cwd=folder,
        RUSTC_BOOTSTRAP="1",
    )
    index = json.loads((debian / f"{name}.json").read_text())
    holds("rust", name, folder, list(rust_exports(index["index"], index["root"])))


def rust_exports(index, module, prefix=""):
    kinds = {"function": "function", "macro": "function", "constant": "constant"}
    kinds |= {"static": "constant", "struct": "class", "enum": "class", "trait": "class"}
    for number in index[str(module)]["inner"]["module"]["items"]:
        item = index[str(number)]
        name = item["name"]
        if used := item["inner"].get("use"):
            name, item = used["name"], index.get(str(used["id"]))
        if item is None:
            continue
        [(kind, inner)] = item["inner"].items()
        if kind == "module":
            yield from rust_exports(index, item["id"], prefix + f"{name}::" * (not used))
        elif kinds.get(kind) == "class":
            impls = [index[str(each)]["inner"]["impl"] for each in inner.get("impls", [])]
            blocks = [inner] if kind == "trait" else [each for each in impls if not each["trait"]]
            members = [index[str(each)] for block in blocks for each in block["items"]]
            methods = [each["name"] for each in members if "function" in each["inner"]]
            yield {"name": prefix + name, "kind": "class", "instance_methods": methods}
        else:
            yield {"name": prefix + name, "kind": kinds.get(kind, "type")}
