// Loaded by every Node that a check starts, so that node:test, mocha, jest and vitest are heard.
"use strict";
const { appendFileSync, readFileSync, realpathSync } = require("fs");
const { relative } = require("path");
const { EventEmitter } = require("events");

const results = process.env.HANDRAIL_RESULTS;
const root = process.env.HANDRAIL_PROJECT;
const attempt = (work) => {
  try {
    return work();
  } catch {
    return "";
  }
};
const main = attempt(() => realpathSync(process.argv[1]));

function say(...fields) {
  const line = fields.map((each) => String(each ?? "").replace(/\s+/g, " ").trim()).join("\t");
  attempt(() => appendFileSync(`${results}/node-${process.pid}.lines`, `${line}\n`));
}

const inProject = (file) => (file ? relative(root, String(file).replace(/^file:\/\//, "")) : "");
const firstLines = (error) => String(error?.cause?.message ?? error?.message ?? "").slice(0, 300);

// A run that a test starts is that test's business.
function begin() {
  delete process.env.HANDRAIL_RESULTS;
  say("begin");
}

function listen(prototype, hear) {
  const own = Object.hasOwn(prototype, "emit") ? prototype.emit : undefined;
  const emit = function (...given) {
    if (typeof given[0] === "string") attempt(() => hear(this, ...given));
    return (own ?? EventEmitter.prototype.emit).apply(this, given);
  };
  Object.defineProperty(prototype, "emit", { value: emit, writable: true, configurable: true });
}

function noteReplacedAssertions() {
  const assert = require("assert");
  const parts = () => [assert, assert.strict].flatMap((each) => Object.entries(each));
  const before = new Set(parts().map(([, value]) => value));
  process.on("exit", () => {
    for (const [name, value] of parts()) {
      if (!before.has(value)) say("meddled", "", `replaces assert.${name}`);
    }
  });
}

function noteEarlyExit() {
  const exit = process.exit;
  process.exit = function (...given) {
    const caller = /\(?((?:file:\/\/)?\/[^()]+?):\d+:\d+\)?$/.exec(String(new Error().stack).split("\n")[2]);
    const file = inProject(caller?.[1]);
    const own = file && !/^\.\.|node_modules\//.test(file) && file !== inProject(main);
    if (own && !(given[0] ?? process.exitCode)) {
      const script = main ? attempt(() => readFileSync(main, "utf8")) : process.execArgv.join(" ");
      if (/assert|expect/.test(script)) say("meddled", file, "leaves with 0 before the checks on it have run");
    }
    return exit.apply(this, given);
  };
}

// Under --test each file has a process of its own, which reports its tests. The parent adds the
// files that failed as a whole.
function hearNodeTest() {
  const isParent = process.execArgv.includes("--test") && !process.env.NODE_TEST_CONTEXT;
  const shares = process.execArgv.some((each) => /isolation=none/.test(each));
  const names = [];
  if (isParent) say("begin"), process.on("exit", () => say("end"));
  listen(require("stream").Readable.prototype, (_, event, test) => {
    if (!event.startsWith("test:")) return;
    if (!isParent) delete process.env.HANDRAIL_RESULTS;
    const file = inProject(isParent ? test.file : main);
    if (event === "test:start") names.splice(test.nesting, Infinity, test.name);
    if (event !== "test:pass" && event !== "test:fail") return;
    const isFile = isParent && test.nesting === 0 && String(test.file).endsWith(test.name);
    const idle = test.skip !== undefined || test.todo !== undefined;
    const outcome = idle ? "skipped" : event === "test:pass" ? "passed" : "failed";
    const byItsParts = test.details?.error?.failureType === "subtestsFailed";
    if (byItsParts || (outcome === "passed" && (isFile || test.details?.type === "suite"))) return;
    if (isParent && !isFile && !shares) return;
    const path = isFile ? [] : [...names.slice(0, test.nesting), test.name];
    say(outcome, [file, ...path].join("::"), firstLines(test.details?.error));
  });
}

function hearMocha() {
  const outcomes = { pass: "passed", fail: "failed", pending: "skipped" };
  let outer;
  listen(EventEmitter.prototype, (runner, event, test, error) => {
    if (!/Runner$/.test(runner.constructor.name)) return;
    if (event === "start" && !outer) (outer = runner), begin();
    if (runner !== outer) return;
    if (event === "end") say("end");
    if (Object.hasOwn(outcomes, event)) {
      const path = test.type === "hook" ? test.parent.titlePath() : test.titlePath();
      say(outcomes[event], [inProject(test.file), ...path].join("::"), firstLines(error));
    }
  });
}

// These two write the same JSON. The last reporter or file that is named does not always win, so
// a project that names its own keeps it, and only its exit code is known.
function askForJson(runner) {
  const given = process.argv.slice(2);
  const has = (flag) => given.some((each) => flag.test(each));
  if (has(/^(--(json|outputFile|version|help|listTests|showConfig)|-[vh]$|(list|bench|init)$)/)) return;
  const file = `${results}/${runner}-${process.pid}.json`;
  const usual = has(/^--reporter/) ? [] : ["--reporter=default"];
  const flags = runner === "jest" ? ["--json", `--outputFile=${file}`] : [...usual, "--reporter=json", `--outputFile.json=${file}`];
  process.argv.splice(given.includes("--") ? process.argv.indexOf("--") : Infinity, 0, ...flags);
  delete process.env.HANDRAIL_RESULTS;
  say("awaits", file);
}

if (results && root && require("worker_threads").isMainThread) {
  const runner = /node_modules\/(?:(jest)(?:-cli)?\/bin\/|(vitest)\/vitest\.mjs|(mocha)\/(?:bin|lib\/cli)\/)/.exec(main);
  if (runner?.[1] || runner?.[2]) askForJson(runner[1] ?? runner[2]);
  else if (runner) hearMocha(), noteReplacedAssertions(), noteEarlyExit();
  else if (!/\/(npm|pnpm|yarn|corepack)[\w.-]*\//.test(main)) {
    hearNodeTest(), noteReplacedAssertions(), noteEarlyExit();
  }
}
