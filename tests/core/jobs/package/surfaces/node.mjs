// Prints the API surface of an installed package: what loading it gives, and with "ts" also the
// types that the TypeScript compiler says it exports.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import ts from "typescript";

const [name, language] = process.argv.slice(2);
const require = createRequire(import.meta.url);
const load = async (wanted) => {
  try {
    return require(wanted);
  } catch {
    return import(wanted);
  }
};
const loaded = await load(name);

// What a class inherits from another package is that package's to define.
const foreign = new Set([Object.prototype, Function.prototype, Error.prototype, null, undefined]);
const { dependencies } = JSON.parse(readFileSync(`node_modules/${name}/package.json`));
for (const dependency of Object.keys(dependencies ?? {})) {
  for (const value of Object.values(await load(dependency))) foreign.add(value?.prototype);
}

const types = [];
const privates = new Set();
if (language === "ts") {
  const entry = ["index", "immer"].map((file) => `node_modules/${name}/src/${file}.ts`).find(ts.sys.fileExists);
  const program = ts.createProgram([entry], { moduleResolution: 100, module: 99, noLib: true });
  const checker = program.getTypeChecker();
  for (const symbol of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)))) {
    if (!(symbol.name in loaded)) types.push({ name: symbol.name, kind: "type" });
  }
  const visit = (node) => {
    if (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private) privates.add(node.name?.text);
    ts.forEachChild(node, visit);
  };
  program.getSourceFiles().forEach(visit);
}

function ownMethods(object) {
  return Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([key, { value }]) => typeof value === "function" && /^[a-z]/i.test(key))
    .map(([key]) => key)
    .filter((key) => key !== "constructor" && !privates.has(key));
}

function methods(prototype) {
  return foreign.has(prototype) ? [] : [...ownMethods(prototype), ...methods(Object.getPrototypeOf(prototype))];
}

function describe(key, value) {
  if (typeof value !== "function") return { name: key, kind: "constant" };
  const instance = methods(value.prototype);
  if (!instance.length || !/^[A-Z]/.test(value.name)) return { name: key, kind: "function" };
  return { name: key, kind: "class", instance_methods: instance, static_methods: ownMethods(value) };
}

const surface = Object.entries(loaded)
  .filter(([key]) => !key.startsWith("_") && key !== "module.exports")
  .map(([key, value]) => describe(key, value));
if (typeof loaded === "function") surface.push(describe("default", loaded));
console.log(JSON.stringify([...surface, ...types]));
