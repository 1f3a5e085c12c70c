import pytest

from handrail.core.jobs.package.languages import js_evaluator
from tests.core.jobs.package.samples import inspected

PARSE = [{"name": "parse", "kind": "function"}]
BOX = [{"name": "Box", "kind": "class", "instance_methods": ["open"]}]
IMPL = {"impl.js": "exports.parse = () => 1;", "esm.mjs": "export function parse() {}"}


@pytest.mark.parametrize(
    "code",
    [
        "function parse() {}\nmodule.exports = { parse };",
        "module.exports = { parse };\nfunction parse() {}",
        "module.exports = { parse() {} };",
        "module.exports = { 'parse': async (text) => text };",
        "module.exports = Object.freeze({ ...require('./impl') });",
        "module.exports = require('./impl');",
        "module.exports = function parse() {};",
        "const parse = () => 1; module.exports = parse;",
        "exports.parse = function () {};",
        "exports['parse'] = require('./impl.js').parse;",
        "const { parse: read } = require('./impl'); module.exports.parse = read;",
        "const api = exports = module.exports = {}; api.parse = () => 1;",
        "Object.assign(exports, { parse() {} });",
        "function f() {} Object.defineProperty(exports, 'parse', { get: () => f });",
        "['parse'].forEach((name) => { exports[name] = () => name; });",
        "for (const [k, v] of Object.entries(require('./impl'))) exports[k] = v;",
        "(function (f) { if (module) module.exports = f(); })(() => ({ parse() {} }));",
        "export function parse() {}",
        "export const { parse } = { parse() {} };",
        "const read = () => 1; export { read as parse };",
        "function parse() {} export { parse, parse as null, parse as void };",
        "export { parse } from './esm.mjs';",
        "export * from './esm.mjs';",
        "import { parse } from './esm.mjs'; export { parse };",
        "export default function parse() {}",
        "export default { parse() {} };",
    ],
)
def test_every_way_to_export_a_function_counts(code):
    found = inspected("javascript", {"index.js": code} | IMPL, PARSE)
    assert (found.missing, found.problems) == ([], [])


@pytest.mark.parametrize(
    "code",
    [
        "// module.exports = { parse() {} };",
        "/* export function parse() {} */",
        "module.exports = { text: 'function parse() {}', more: `exports.parse = 1` };",
        "function parse() {}",
        "function parse() {} module.exports = {};",
        "module.exports = { parse };",
        "module.exports = { parse: undefined };",
        "module.exports = { parse: null };",
        "module.exports = { parse: 'parse' };",
        "module.exports = { parse: {} };",
        "exports.parse = void 0;",
        "exports = { parse() {} };",
        "exports.parse = () => 1; module.exports = { other() {} };",
        "function later() { exports.parse = () => 1; }",
        "{ const parse = () => 1; } module.exports = { parse };",
        "module.exports = { inner: { parse() {} } };",
        "module.exports = { Parse() {} };",
        "exports.parse = require('./impl').absent;",
        "exports.parse = require('./absent').parse;",
        "export { parse };",
        "import { parse } from './esm.mjs';",
        "export { absent as parse } from './esm.mjs';",
        "export * from './index.js';",
        "exports.parse = require('impl').parse;",
        "export { parse } from 'lib';",
    ],
)
def test_a_name_that_is_not_defined_and_exported_does_not_count(code):
    assert inspected("javascript", {"index.js": code} | IMPL, PARSE).covered == 0


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("class Box { open() {} }", 0),
        ("class Box { open = () => 1; }", 0),
        ("class Box { constructor() { this.open = () => 1; } }", 0),
        ("class Base { open() {} } class Box extends Base {}", 0),
        ("const mix = (B) => class extends B { open() {} }; class Box extends mix(Error) {}", 0),
        ("function Box() {} Box.prototype.open = function () {};", 0),
        ("function Box() {} Box.prototype = { open() {} };", 0),
        (
            "function A(){} A.prototype.open = A; function Box(){}require('util').inherits(Box, A)",
            0,
        ),
        ("class Box { static open() {} }", 1),
        ("class Box { #open() {} }", 1),
        ("class Box { open = new Set(); }", 1),
        ("class Box { constructor() { this.open = Date.now(); } }", 1),
        ("function Box() { this.open = this.open.bind(this); }", 1),
        ("class Box { shut() { this.open(); } }", 1),
        ("class Box extends Error {} class Other { open() {} }", 1),
        ("class Box extends require('events') {} exports.open = () => 1;", 1),
    ],
)
def test_a_method_has_to_be_on_its_own_class(code, missing):
    files = {"index.js": f"{code}\nexports.Box = Box;"}
    assert len(inspected("javascript", files, BOX).missing) == missing


@pytest.mark.parametrize(
    ("code", "kind", "covered"),
    [
        ("export class Box { open(): void {} }", "class", 2),
        ("export abstract class Box<T> { abstract open(): T; }", "class", 2),
        ("export interface Box { shut(): void }\nexport class Box { open() {} }", "class", 2),
        ("class Box { open() {} }\nexport = { Box };", "class", 2),
        ("export namespace Box { export function open() {} }", "object", 2),
        ("export const Box = { open() {} } as const;", "object", 2),
        ("export interface Box extends Lid {}\ninterface Lid { open(): void }", "type", 2),
        ("export type Box = { open: () => void };", "type", 2),
        (
            "export interface Box {\n  <A>(a: A): Set<A>\n  <B>(b: B): B\n  open(): void\n}",
            "type",
            2,
        ),
        ("export class Box { private open() {} }", "class", 1),
        ("export class Box { open(): void; }", "class", 1),
        ("export namespace Box { function open() {} }", "object", 1),
        ("export interface Box { open(): void }", "class", 0),
        ("export declare class Box { open(): void }", "class", 0),
        ("class Box { open() {} }\nexport type { Box };", "class", 0),
        ("interface Box { open(): void }", "type", 0),
    ],
)
def test_typescript_tells_a_type_from_what_exists_at_run_time(code, kind, covered):
    found = inspected("typescript", {"src/index.ts": code}, [BOX[0] | {"kind": kind}])
    assert (found.covered, found.problems) == (covered, [])


def test_compiled_typescript_has_its_code_in_one_file_and_its_types_in_another():
    files = {
        "package.json": '{"main": "dist/index.js", "types": "dist/index.d.ts"}',
        "dist/index.js": "exports.parse = () => 1;",
        "dist/index.d.ts": "export interface Options {}\nexport declare function absent(): void;",
    }
    exports = [*PARSE, {"name": "Options", "kind": "type"}, {"name": "absent", "kind": "function"}]
    [missing] = inspected("typescript", files, exports).missing
    assert missing.startswith("absent")


def test_plain_javascript_is_not_asked_for_types():
    exports = [*PARSE, {"name": "Options", "kind": "type"}]
    assert inspected("javascript", {"index.js": IMPL["impl.js"]}, exports).coverage == "1/1 exports"


@pytest.mark.parametrize(
    ("manifest", "covered"),
    [
        ('{"main": "./impl"}', 1),
        ('{"exports": {".": {"import": "./esm.mjs"}}}', 1),
        ('{"main": "absent.js"}', 0),
        ("{}", 0),
    ],
)
def test_only_the_entry_exports(manifest, covered):
    assert inspected("javascript", IMPL | {"package.json": manifest}, PARSE).covered == covered


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("require('./absent');", "a.js:1: no file for './absent'"),
        ("\nimport x from '../outside.js';", "a.js:2: no file for '../outside.js'"),
        (
            "async function f() { await import('./absent.js'); }",
            "a.js:1: no file for './absent.js'",
        ),
        ("import { absent } from './esm.mjs';", "a.js:1: esm.mjs exports no absent"),
        ("import parse from './esm.mjs';", "a.js:1: esm.mjs exports no default"),
        ("\n\nfunction cut( {", "a.js:3: syntax error"),
        ("require('./impl'); require('./data'); require('./folder'); require('fs');", None),
        ("// require('./absent')\nconst text = \"require('./absent')\";", None),
        ("try { require('./native'); } catch {}", None),
        ("require('impl');", "a.js:1: 'impl' is no package: write './impl'"),
        ("require(`./absent`);", "a.js:1: no file for './absent'"),
        ("require(`./${name}`); require('util'); require('lib'); require('data');", None),
    ],
)
def test_local_imports_have_to_resolve(code, problem):
    files = IMPL | {"a.js": code, "data.json": "{}", "folder/index.js": "", "util.js": ""}
    files["package.json"] = '{"dependencies": {"data": "1"}}'
    assert inspected("javascript", files, PARSE).problems == ([problem] if problem else [])


MODULE = {"package.json": '{"type": "module"}'}
NODE_NEXT = MODULE | {"tsconfig.json": '{"compilerOptions": {"module": "NodeNext"}}'}


@pytest.mark.parametrize(
    ("files", "whole"),
    [
        (MODULE | {"a.js": "import './lib/b';"}, "./lib/b.js"),
        (MODULE | {"test/a.js": "export * from '../lib';"}, "../lib/index.js"),
        ({"lib/a.mjs": "import './b';"}, "./b.js"),
        ({"index.js": "export * from './lib/b';"}, "./lib/b.js"),
        ({"a.js": "import('./lib/b');"}, "./lib/b.js"),
        (NODE_NEXT | {"src/a.ts": "import './c';"}, "./c.ts"),
        (MODULE | {"a.js": "import './lib/b.js';", "c.cjs": "require('./lib/b');"}, None),
        (NODE_NEXT | {"src/a.ts": "import './c.js'; import './c.ts';"}, None),
        (MODULE | {"src/a.ts": "import './c';"}, None),
        ({"index.js": "exports.a = 1;", "esm/a.js": "import '../lib/b';"}, None),
    ],
)
def test_an_import_names_its_whole_file_wherever_node_insists(files, whole):
    language = "typescript" if "src/a.ts" in files else "javascript"
    files = files | dict.fromkeys(["lib/b.js", "lib/index.js", "src/c.ts"], "")
    found = [line.partition(": ")[2] for line in inspected(language, files, PARSE).problems]
    assert found == ([f"an import needs the file's whole name: {whole!r}"] if whole else [])


def test_code_that_never_ends_is_still_read(monkeypatch):
    monkeypatch.setattr(js_evaluator, "STEPS", 5_000)
    calls = "".join(f"function f{n}() {{ {f'f{n + 1}();' * 9} }}" for n in range(20))
    code = f"{calls} f0(); while (true) {{}} exports.parse = f0;"
    assert inspected("javascript", {"index.js": code}, PARSE).missing == []
