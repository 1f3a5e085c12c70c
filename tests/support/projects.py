"""A small project for each ecosystem. Its `add` subtracts, and its test of that is red."""

import json
import subprocess
from dataclasses import dataclass

from tests.support.endpoint import call, calls
from tests.support.git import git, init_repository, write

BROKEN, MENDED = "a - b", "a + b"
IGNORED = "node_modules\n.venv\n*.egg-info\n__pycache__\n.pytest_cache\ntarget\nbuild\n.gradle\n"


@dataclass(frozen=True)
class Sample:
    files: dict
    code: str  # the file that has `add`
    install: str = ""  # how the command that is offered begins
    tools: tuple = ()
    lock: str = ""  # makes its lock file

    def make(self, handrail, registry):
        root = init_repository(handrail.workspace.root)
        registry.lend(*self.tools)
        files = {name: text.replace("$URL", registry.url) for name, text in self.files.items()}
        write(root, files | {".gitignore": IGNORED})
        ran = subprocess.run(
            self.lock, shell=True, cwd=root, env=handrail.environment(), capture_output=True
        )
        assert ran.returncode == 0, ran.stderr + ran.stdout
        git(root, "add", "--all")
        git(root, "commit", "--quiet", "-m", "Begin")
        git(root, "clean", "-qxdff")
        return root

    def adding(self, expression=MENDED):
        return writes({self.code: self.files[self.code].replace(BROKEN, expression)})


def writes(files):
    """One reply that puts these files in place, whether or not they were read."""
    made = [
        call("run_bash", command=f'mkdir -p "$(dirname {name})"; cat > {name} <<"END"\n{text}\nEND')
        for name, text in ((name, text.removesuffix("\n")) for name, text in files.items())
    ]
    return calls(*made)


PYTHON = {
    "src/calc/__init__.py": "from ruler import unit\n\n\n"
    "def add(a, b):\n    return (a - b) * unit\n",
    "tests/test_calc.py": "from calc import add\n\n\n"
    "def test_add():\n    assert add(2, 3) == 5\n\n\n"
    "def test_zero():\n    assert add(2, 0) == 2\n",
}
PYPROJECT = """[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "calc"
version = "1"
requires-python = ">=3.11"
dependencies = ["ruler"]

[dependency-groups]
test = ["pytest; sys_platform == 'linux'"]
"""
POETRY = """[tool.poetry]
package-mode = false

[tool.poetry.dependencies]
python = ">=3.11"
ruler = "*"

[[tool.poetry.source]]
name = "mirror"
url = "$URL/simple"
"""
UNITTEST = """import unittest

from calc import add


class Sums(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_zero(self):
        self.assertEqual(add(2, 0), 2)
"""
FLAT = {"calc.py": PYTHON["src/calc/__init__.py"], "test_calc.py": UNITTEST}
NODE_TEST = """const test = require("node:test");
const assert = require("node:assert");
const { add } = require("%s");

test("add", () => assert.equal(add(2, 3), 5));
test("zero", () => assert.equal(add(2, 0), 2));
"""
NODE_CODE = 'const { unit } = require("ruler");\nexports.add = (a, b) => (a - b) * unit;\n'


def manifest(name="calc", test="node --test", needs=("ruler",), **more):
    needs = needs if isinstance(needs, dict) else dict.fromkeys(needs, "1.0.0")
    scripts = {"scripts": {"test": test}} if test else {}
    return json.dumps({"name": name, "version": "1.0.0", "dependencies": needs} | scripts | more)


NODE = {"package.json": manifest(), "index.js": NODE_CODE, "calc.test.js": NODE_TEST % "./index.js"}
JAVA = {
    "src/main/java/Calc.java": "class Calc { static int add(int a, int b) { return a - b; } }\n",
    "src/test/java/CalcTest.java": "import static org.junit.Assert.*;\npublic class CalcTest {\n"
    "  @org.junit.Test public void add() { assertEquals(5, Calc.add(2, 3)); }\n"
    "  @org.junit.Test public void zero() { assertEquals(2, Calc.add(2, 0)); }\n}\n",
}
# With a JVM of their own for the tests, Debian's Surefire idles for up to ten seconds after them.
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>test</groupId><artifactId>calc</artifactId><version>1</version>
<properties><forkCount>0</forkCount><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.x</version></dependency></dependencies></project>
"""
GRADLE = """apply plugin: "java"
repositories { maven { url "$URL/maven" } }
dependencies { testImplementation "junit:junit:4.x" }
"""
RUST = """pub fn add(a: i32, b: i32) -> i32 {
    (a - b) * ruler::UNIT
}

#[cfg(test)]
mod tests {
    #[test]
    fn add() {
        assert_eq!(super::add(2, 3), 5);
    }

    #[test]
    fn zero() {
        assert_eq!(super::add(2, 0), 2);
    }
}
"""
GO = {
    "go.mod": "module example.test/calc\n\ngo 1.19\n\nrequire example.test/ruler v1.0.0\n",
    "calc.go": 'package calc\n\nimport "example.test/ruler"\n\n'
    "func Add(a, b int) int { return (a - b) * ruler.Unit }\n",
    "calc_test.go": 'package calc\n\nimport "testing"\n\n'
    "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n\n"
    "func TestZero(t *testing.T) {\n\tif Add(2, 0) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
}
PACKAGE = PYTHON | {"pyproject.toml": PYPROJECT}
SOURCE = "src/calc/__init__.py"
SAMPLES = {
    "pip": Sample(PACKAGE, SOURCE, "python3 -m venv"),
    "requirements": Sample(FLAT | {"requirements.txt": "ruler\n"}, "calc.py", "python3 -m venv"),
    "uv": Sample(
        PACKAGE
        | {
            "pyproject.toml": PYPROJECT
            + "[tool.uv]\nenvironments = [\"sys_platform == 'linux'\"]\n"
        },
        SOURCE,
        "uv sync",
        ("uv",),
        "uv lock",
    ),
    "poetry": Sample(
        FLAT | {"pyproject.toml": POETRY, "poetry.toml": "virtualenvs.options.no-pip = true\n"},
        "calc.py",
        "poetry install",
        ("poetry",),
        "poetry lock",
    ),
    "npm": Sample(NODE, "index.js", "npm ci", lock="npm install"),
    "yarn": Sample(NODE, "index.js", "yarn install", ("yarn",), "yarn --cache-folder ~/y"),
    "pnpm workspace": Sample(
        {
            "package.json": manifest("top", "pnpm -r test", ()),
            "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
            "packages/sums/package.json": manifest("sums", ""),
            "packages/sums/index.js": NODE_CODE,
            "packages/app/package.json": manifest("app", needs={"sums": "workspace:*"}),
            "packages/app/calc.test.js": NODE_TEST % "sums",
        },
        "packages/sums/index.js",
        "pnpm install",
        ("pnpm",),
        "pnpm install",
    ),
    "cargo": Sample(
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n\n'
            '[dependencies]\nruler = "1"\n',
            "src/lib.rs": RUST,
        },
        "src/lib.rs",
        "cargo fetch",
        lock="cargo generate-lockfile",
    ),
    "go": Sample(GO, "calc.go", "go mod download", lock="go mod tidy; go clean -modcache"),
    "maven": Sample(
        JAVA | {"pom.xml": POM, ".mvn/jvm.config": "-XX:TieredStopAtLevel=1\n"},  # starts sooner
        "src/main/java/Calc.java",
        "mvn",
    ),
    "gradle": Sample(JAVA | {"build.gradle": GRADLE}, "src/main/java/Calc.java", "gradle"),
    "make": Sample(
        {
            "Makefile": "test:\n\tpython3 -m unittest\n",
            "calc.py": "def add(a, b):\n    return a - b\n",
            "test_calc.py": UNITTEST,
        },
        "calc.py",
    ),
}
