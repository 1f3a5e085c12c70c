import pytest

from tests.core.jobs.package.samples import inspected

PARSE = [{"name": "parse", "kind": "function"}]
BOX = [{"name": "Crate", "kind": "class", "instance_methods": ["toString"]}]
FILES = {
    "Cargo.toml": '[package]\nname = "lib"\n[dependencies]\nserde-json = "1"',
    "src/parse.rs": "pub fn parse() {}",
}


@pytest.mark.parametrize(
    ("code", "covered"),
    [
        ("pub fn parse() {}", 1),
        ("mod parse; pub use parse::parse;", 1),
        ("mod parse; pub use self::parse::*;", 1),
        ("pub mod parse;", 1),
        ("mod a { pub fn read() {} } pub use crate::a::{read as parse};", 1),
        ('#[path = "parse.rs"] mod other; pub use other::parse;', 1),
        ("cfg_if! { if #[cfg(unix)] { pub fn parse() {} } }", 1),
        ("#[macro_export] macro_rules! parse { () => {} }", 1),
        ("", 0),
        ('// pub fn parse() {}\npub const A: &str = "pub fn parse() {}";', 0),
        ("fn parse() {}", 0),
        ("pub(crate) fn parse() {}", 0),
        ("mod parse;", 0),
        ("mod parse; use parse::parse;", 0),
        ("pub use parse::parse;", 0),
        ("pub mod parse {}", 0),
        ("#[cfg(test)] pub fn parse() {}", 0),
        ("pub struct A; impl A { pub fn parse() {} }", 0),
        ("pub use a::*; pub mod a { pub use crate::*; }", 0),
    ],
)
def test_a_function_counts_when_another_crate_can_call_it(code, covered):
    assert inspected("rust", FILES | {"src/lib.rs": code}, PARSE).covered == covered


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("mod a { impl<T> super::Crate<T> { pub fn to_string(&self) {} } }", 0),
        ("impl<T> std::fmt::Display for Crate<T> { fn fmt(&self) {} }", 0),
        ("pub trait Show { fn to_string(&self) {} } impl<T> Show for Crate<T> {}", 0),
        ("impl<T> Crate<T> { fn to_string(&self) {} }", 1),
        ("pub struct Other; impl Other { pub fn to_string(&self) {} }", 1),
        ("pub fn to_string() {}", 1),
    ],
)
def test_a_method_has_to_be_public_on_its_own_type(code, missing):
    files = {"src/lib.rs": f"pub struct Crate<T>(T);\n{code}"}
    assert len(inspected("rust", files, BOX).missing) == missing


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("mod absent;", "src/lib.rs:1: `mod absent` needs src/absent.rs"),
        ("mod parse; use parse::absent;", "src/lib.rs:1: `parse::absent` does not resolve"),
        ("use crate::parse::parse;", "src/lib.rs:1: `crate::parse::parse` does not resolve"),
        ("\npub fn cut( {", "src/lib.rs:2: syntax error"),
        ("use std::{fmt, io::Read}; use serde_json::Value; // mod absent;", None),
        ("enum E { A } use E::A; mod tests { use super::*; use crate::E; }", None),
    ],
)
def test_modules_and_local_paths_have_to_resolve(code, problem):
    found = inspected("rust", FILES | {"src/lib.rs": code}, PARSE)
    assert found.problems == ([problem] if problem else [])
