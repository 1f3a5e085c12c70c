import pytest
import tree_sitter_bash

from handrail.core.base.errors import HandrailError
from handrail.core.jobs.package.inspection import inspect
from handrail.core.jobs.package.languages.catalog import choose_language
from handrail.core.jobs.package.languages.language import Language
from handrail.core.jobs.package.languages.naming import SNAKE
from handrail.core.jobs.package.languages.symbol import Reading, Symbol
from handrail.core.jobs.package.languages.syntax import matches, parse, text
from handrail.core.jobs.package.source import PackageFiles
from handrail.core.jobs.package.surface import Export
from tests.core.jobs.package.samples import inspected


def function(name):
    return {"name": name, "kind": "function"}


@pytest.mark.parametrize(
    ("language", "path", "code", "export"),
    [
        ("python", "lib.py", "def is_nan(): ...", function("isNaN")),
        ("python", "lib.py", "def from_(): ...", function("from")),
        ("python", "lib.py", "def lib(): ...", function("default")),
        ("python", "lib.py", "def default(): ...", function("default")),
        ("js", "index.js", "module.exports = () => 1", function("module.exports(text)")),
        ("js", "index.js", "module.exports = { default() {} }", function("default")),
        ("python", "lib.py", "class A: B = 1", {"name": "A", "kind": "enum", "members": ["B"]}),
        ("python", "lib.py", "def load(): ...", function("lib.load(text)")),
        ("python", "lib.py", "class A:\n def __iter__(s): ...", function("A#[Symbol.iterator]")),
        ("python", "lib.py", "MAX_SIZE = 1", {"name": "maxSize", "kind": "constant"}),
        ("js", "index.js", "exports.parseUrl = () => 1", function("parse_url")),
        ("js", "index.js", "exports.A = class { b() {} }", function("A.prototype.b")),
        ("js", "index.js", "exports.A = class { b() {} }", {"name": "A", "methods": ["b"]}),
        ("js", "index.js", "module.exports = () => 1", function("lib")),
        ("js", "index.js", "exports.f = () => ({ on() {} })", function("f") | {"methods": ["on"]}),
        ("rust", "src/lib.rs", "pub fn r#match() {}", function("match")),
        ("rust", "src/lib.rs", "pub struct HttpError;", {"name": "HTTPError", "kind": "class"}),
        ("go", "a.go", "package a\nconst MaxSize = 1", {"name": "MAX_SIZE", "kind": "constant"}),
        ("go", "a.go", "package a\nconst Pi = 3", {"name": "PI", "kind": "constant"}),
    ],
)
def test_a_name_is_found_in_the_convention_of_the_language(language, path, code, export):
    assert inspected(language, {path: code + "\n"}, [export]).missing == []


def test_one_definition_does_not_answer_for_two_exports():
    exports = [{"name": "Range"}, {"name": "range"}]
    assert inspected("python", {"lib.py": "class Range: ..."}, exports).missing == ["range"]


def test_what_is_missing_is_named_with_the_spelling_that_is_wanted():
    exports = [{"name": "Box", "kind": "class", "static_methods": ["fromList"]}, function("size")]
    assert inspected("python", {"lib.py": "class Box: ...\nsize = 1"}, exports).missing == [
        "Box.fromList (static method, as from_list)",
        "size (function, but it is only a value)",
    ]


GO_BOX = "package a\ntype Box struct{}\n"


@pytest.mark.parametrize(
    ("path", "code", "static"),
    [
        ("lib.py", "class Box:\n def of(self): ...", False),
        ("lib.py", "class Box:\n def of(cls): ...", False),
        ("lib.py", "class A:\n @cache\n def of(self): ...\nclass Box(A): ...", False),
        ("lib.py", "class Box:\n @classmethod\n def of(cls): ...", True),
        ("lib.py", "class Box:\n @staticmethod\n def of(item): ...", True),
        ("lib.py", "class Box:\n def of(cls): ...\n of = classmethod(of)", True),
        ("lib.py", "class A:\n def of(self): ...\nBox = A()", True),
        ("a.go", GO_BOX + "func (Box) Of() {}\n", False),
        ("a.go", GO_BOX + "func (Box) Of() {}\nfunc BoxOf() {}\n", True),
        ("lib.rs", "pub struct Box; impl Box { pub fn of(&self) {} }", False),
        ("lib.rs", "pub struct Box; impl Box { pub fn of(item: u8) {} }", True),
    ],
)
def test_a_static_method_has_to_work_without_an_instance(path, code, static):
    exports = [{"name": "Box", "kind": "class", "static_methods": ["of"]}]
    missing = inspected(path.rpartition(".")[2], {path: code}, exports).missing
    assert [line.endswith("but it needs an instance)") for line in missing] == [True] * (not static)


def test_a_method_that_an_older_pack_lists_alone_is_looked_for_on_every_export():
    files = {"index.js": "exports.Box = class { open() {} };"}
    names = [{"name": name} for name in ("Box", "open", "shut")]
    assert inspected("js", files, names, key="api").missing == ["shut"]
    assert inspected("js", files, names).missing == ["open", "shut"]


def test_a_default_export_is_asked_for_by_the_name_of_the_package_where_there_is_none():
    found = inspected("python", {"left_pad.py": ""}, [function("default")], "left-pad")
    assert found.missing == ["default (function, as left_pad)"]


@pytest.mark.parametrize(
    ("language", "path", "opening", "closing"),
    [
        ("js", "index.js", "[", "]"),
        ("python", "lib.py", "-", ""),
        ("rust", "lib.rs", "mod a{", "}"),
    ],
)
def test_code_nested_past_reason_is_a_problem_and_no_crash(language, path, opening, closing):
    code = opening * 5_000 + "1" * (language != "rust") + closing * 5_000
    assert inspected(language, {path: code}, ["a"]).problems


@pytest.mark.parametrize(
    ("asked", "ecosystem", "name"),
    [
        ("", "npm", "javascript"),
        ("", "Node.js (npm)", "javascript"),
        ("", "PyPI", "python"),
        ("", "crates.io", "rust"),
        ("", "Go modules", "go"),
        ("TS", "npm", "typescript"),
    ],
)
def test_the_language_follows_the_ecosystem_unless_one_is_asked_for(asked, ecosystem, name):
    assert choose_language(asked, ecosystem).name == name


@pytest.mark.parametrize(("asked", "ecosystem"), [("cobol", "npm"), ("", "maven"), ("", "")])
def test_an_unknown_language_is_refused_with_those_that_are_known(asked, ecosystem):
    with pytest.raises(HandrailError, match="--language one of javascript, typescript"):
        choose_language(asked, ecosystem)


def test_one_small_description_adds_a_language():
    def read(source):
        problems, grammar = [], tree_sitter_bash.language
        root = parse(grammar, "lib.sh", source.text("lib.sh"), problems)
        found = matches(grammar, "(program (function_definition name: (_) @name))", root)
        return Reading(
            "lib.sh", Symbol(members={text(m["name"]): Symbol() for m in found}), problems
        )

    bash = Language("bash", (), (".sh",), read, "Write lib.sh.", "bash", (), SNAKE)
    source = PackageFiles("lib", {"lib.sh": b"left_pad() { :; }\n# right_pad() { :; }\n"})
    wanted = (Export("leftPad", "function"), Export("rightPad", "function"))
    assert inspect(source, bash, wanted).missing == ["rightPad (function, as right_pad)"]
