"""One small library, as a pack and in each language. A line marked LAST is its last method."""

import json
from hashlib import sha256
from textwrap import dedent

from handrail.core.jobs.package.inspection import inspect
from handrail.core.jobs.package.languages.catalog import choose_language
from handrail.core.jobs.package.source import PackageFiles
from handrail.core.jobs.package.surface import read_surface

DOCUMENTS = {
    "01-overview": {"purpose": "Adds up counts – quickly.", "ecosystem": "npm"},
    "02-api-surface": {
        "exports": [
            {"name": "doubleCount", "kind": "function", "parameters": [{"name": "count"}]},
            {"name": "MAX_COUNT", "kind": "constant"},
            {
                "name": "Tally",
                "kind": "class",
                "static_methods": [{"name": "startAt"}],
                "instance_methods": [{"name": "addItem"}, {"name": "totalCount"}],
                "properties": [{"name": "label"}],
            },
        ]
    },
    "09-test-scenarios": {
        "doubleCount": [{"input": 2, "expected_output": 4, "assertion_type": "equals"}]
    },
}

PACKAGES = {
    "javascript": {
        "package.json": '{"name": "tally", "main": "lib/index.js"}',
        "lib/index.js": """
            const { Tally } = require('./tally');
            function doubleCount(count) { return count * 2; }
            module.exports = { doubleCount, Tally, MAX_COUNT: 99 };
        """,
        "lib/tally.js": """
            // totalCount() is described here, and "totalCount" in a string.
            exports.Tally = class {
              static startAt(n) { return Object.assign(new this(), { n }); }
              addItem() { this.n += 1; }
              totalCount() { return this.n; } // LAST
            };
        """,
        "test/tally.test.js": """
            const assert = require('node:assert');
            require('node:test')('doubles', () => assert.equal(require('..').doubleCount(2), 4));
        """,
    },
    "typescript": {
        "package.json": '{"name": "tally", "type": "module", "main": "dist/index.js"}',
        "src/index.ts": """
            export * from './tally.ts';
            export const MAX_COUNT = 99;
            export const doubleCount = (count: number): number => count * 2;
        """,
        "src/tally.ts": """
            interface Counts { totalCount(): number }
            export class Tally implements Counts {
              constructor(private n: number) {}
              static startAt(n: number): Tally { return new Tally(n); }
              addItem(): void { this.n += 1; }
              totalCount(): number { return this.n; } // LAST
            }
        """,
        "test/tally.test.ts": """
            import assert from 'node:assert';
            import test from 'node:test';
            import { doubleCount } from '../src/index.ts';
            test('doubles', () => assert.equal(doubleCount(2), 4));
        """,
    },
    "python": {
        "tally/__init__.py": """
            from .core import Tally
            MAX_COUNT = 99
            def double_count(count): return count * 2
        """,
        "tally/core.py": """
            class Tally:
                "def total_count(self): is described here."
                def __init__(self, n): self.n = n
                @classmethod
                def start_at(cls, n): return cls(n)
                def add_item(self): self.n += 1
                def total_count(self): return self.n  # LAST
        """,
        "tests/test_tally.py": """
            import unittest
            from tally import double_count
            class Scenarios(unittest.TestCase):
                def test_doubles(self): self.assertEqual(double_count(2), 4)
        """,
    },
    "rust": {
        "Cargo.toml": '[package]\nname = "tally"\nversion = "1.0.0"\nedition = "2021"',
        "src/lib.rs": """
            mod counter;
            pub use counter::Tally;
            pub const MAX_COUNT: u32 = 99;
            pub fn double_count(count: u32) -> u32 { count * 2 }
        """,
        "src/counter.rs": """
            // pub fn total_count(&self) is described here.
            pub struct Tally(u32);
            impl Tally {
                pub fn start_at(n: u32) -> Self { Tally(n) }
                pub fn add_item(&mut self) { self.0 += 1 }
                pub fn total_count(&self) -> u32 { self.0 } // LAST
            }
        """,
        "tests/scenarios.rs": """
            use tally::double_count;
            #[test]
            fn doubles() { assert_eq!(double_count(2), 4); }
        """,
    },
    "go": {
        "go.mod": "module tally\n\ngo 1.18",
        "tally.go": """
            package tally
            // func (t *Tally) TotalCount() is described here.
            const MaxCount = 99
            type Tally struct{ n int }
            func DoubleCount(count int) int { return count * 2 }
            func TallyStartAt(n int) *Tally { return &Tally{n} }
            func (t *Tally) AddItem() { t.n++ }
            func (t *Tally) TotalCount() int { return t.n } // LAST
        """,
        "tally_test.go": """
            package tally
            import "testing"
            func TestDoubles(t *testing.T) { if DoubleCount(2) != 4 { t.Fatal("not doubled") } }
        """,
    },
}


def package(language, *, whole=True):
    def lines(text):
        return [line for line in dedent(text).strip().splitlines() if whole or "LAST" not in line]

    return {path: "\n".join(lines(text)) + "\n" for path, text in PACKAGES[language].items()}


def blocks(files):
    return "".join(f"===FILE: {path}===\n{text}===END_FILE===\n" for path, text in files.items())


def write_pack(folder, documents=DOCUMENTS, *, manifest=True, files=False, name="tally"):
    folder.mkdir(parents=True, exist_ok=True)
    texts = {f"{stem}.json": json.dumps(value, indent=2) for stem, value in documents.items()}
    listed = [
        {"filename": each, "content": text, "content_hash": sha256(text.encode()).hexdigest()}
        for each, text in texts.items()
    ]
    about = {"package_name": name, "package_version": "1.2.0", "documents": listed}
    written = (texts if files else {}) | ({"manifest.json": json.dumps(about)} if manifest else {})
    for filename, text in written.items():
        (folder / filename).write_text(text)
    return folder


def inspected(language, files, exports, name="lib", key="exports"):
    """Both checks, on files given as text and exports given as a pack gives them."""
    source = PackageFiles(name, {path: dedent(text).encode() for path, text in files.items()})
    surface = read_surface(json.dumps({key: exports}), "surface")
    return inspect(source, choose_language(language), surface)
