import pytest

from tests.core.jobs.package.samples import inspected

PARSE = [{"name": "parseUrl", "kind": "function"}]
BOX = [{"name": "Box", "kind": "class", "instance_methods": ["open"]}]


@pytest.mark.parametrize(
    ("path", "code", "covered"),
    [
        ("a.go", "func ParseURL() {}", 1),
        ("a.go", "func ParseUrl[T any](t T) {}", 1),
        ("a.go", "var (\n ParseURL = func() {}\n)", 1),
        ("a.go", "func parseUrl() {}", 0),
        ("a.go", '// func ParseURL() {}\nvar A = "func ParseURL() {}"', 0),
        ("a.go", "const ParseURL = 1", 0),
        ("a.go", "func f() { var ParseURL = f; _ = ParseURL }", 0),
        ("a.go", "type T int\nfunc (T) ParseURL() {}", 0),
        ("a_test.go", "func ParseURL() {}", 0),
        ("internal/a/a.go", "func ParseURL() {}", 0),
    ],
)
def test_a_function_counts_when_another_package_can_call_it(path, code, covered):
    files = {"doc.go": "package lib\n", path: f"package lib\n{code}\n"}
    assert inspected("go", files, PARSE).covered == covered


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("func (b *Box[T]) Open() {}\ntype Box[T any] struct{}", 0),
        ("type lid struct{}\nfunc (lid) Open() {}\ntype Box struct{ *lid }", 0),
        ("type Box interface{ Open() }", 0),
        ("type Box struct{}\nfunc (Box) open() {}", 1),
        ("type Box struct{}\nfunc Open() {}", 1),
        ("type lid struct{}\nfunc (lid) Open() {}\ntype Box struct{ top lid }", 1),
        ("func (Box) Open() {}", 2),
    ],
)
def test_a_method_has_to_be_on_its_own_type(code, missing):
    assert len(inspected("go", {"a.go": f"package lib\n{code}\n"}, BOX).missing) == missing


def test_imports_within_the_module_have_to_resolve():
    files = {
        "go.mod": "module example.com/lib\n",
        "a.go": 'package lib\nimport (\n"fmt"\n"example.com/lib/b"\n"example.com/lib/c"\n)\n',
        "b/b.go": 'package b\nimport "example.com/library"\n',
    }
    assert inspected("go", files, PARSE).problems == ["a.go:5: no package at 'example.com/lib/c'"]
