"""JavaScript, with npm, pnpm or yarn."""

import json
import posixpath
import re
from collections.abc import Iterator
from shlex import join, quote

from handrail.core.base.record import Json
from handrail.core.proof.ecosystems.ecosystem import (
    Ecosystem,
    Install,
    Recipe,
    Words,
    can_run,
    chained,
    run_in,
)
from handrail.core.proof.ecosystems.project import Project, table_at

_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
_LOCKS = (*_NPM_LOCKS, "pnpm-lock.yaml", "yarn.lock")
_SETTINGS = (
    *(".npmrc", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".yarnrc", ".yarnrc.yml", ".nvmrc"),
    *(".yarn/releases/*", ".yarn/plugins/*", "patches/*.patch"),
)
# The keys of package.json that an install reads. Its scripts belong to the commit.
_READ = re.compile(
    r"name|version|private|.*[dD]ependencies(?:Meta)?|workspaces|overrides|resolutions|pnpm|bin"
    r"|packageManager|engines|devEngines|os|cpu|installConfig|publishConfig|allowScripts|config"
)
_INSTALL = re.compile(r"(npm|pnpm|yarn)(?: (?:ci|install|i)|(?<=yarn))(?: --[\w=,-]+)*")
_STRICT = re.compile(r" --(?:frozen-lockfile|immutable)")
_EVERY_MEMBER = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm --recursive --if-present run {}",
}


def _recipe(project: Project) -> Recipe | None:
    manifest = project.table("package.json")
    if not project.has("package.json") or not can_run("node"):
        return None
    named = str(manifest.get("packageManager", "")).partition("@")[0]
    by_pnpm = named == "pnpm" or project.has("pnpm-lock.yaml", "pnpm-workspace.yaml")
    if by_pnpm and can_run("pnpm"):
        manager, install = "pnpm", "pnpm install"
    elif (named == "yarn" or project.has("yarn.lock")) and can_run("yarn"):
        manager, install = "yarn", "yarn install"
    elif can_run("npm") and not project.has("pnpm-workspace.yaml"):
        manager = "npm"
        install = "npm ci" if project.has(*_NPM_LOCKS) else "npm install --no-package-lock"
    else:
        return None
    members = _members(project)
    needed = members or _lifecycle(manifest) or any(_dependencies(manifest))
    return Recipe(install if needed else "", _test(project, manager, members))


def _test(project: Project, manager: str, members: list[str]) -> str:
    def script(folder: str, name: str = "test") -> str:
        text = str(table_at(project.within(folder).table("package.json"), "scripts").get(name, ""))
        return "" if "no test specified" in text else text

    if script("."):
        return f"{manager} test"
    if script(".", "test:unit"):
        return f"{manager} run test:unit"
    if tested := [folder for folder in members if script(folder)]:
        one_by_one = "\n".join(run_in(quote(folder), f"{manager} test") for folder in tested)
        every = _EVERY_MEMBER.get(manager, "").replace("--recursive", "--recursive --no-bail")
        return every.format("test") or one_by_one
    return "node --test" if project.find("*.test.*js", "test/*.*js") else ""


def _members(project: Project) -> list[str]:
    """The folders of a workspace's packages."""
    listed = project.table("package.json").get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    patterns = [*map(str, listed)] if isinstance(listed, list) else []
    yaml = re.search(r"^packages:(.*?)(?=^\w|\Z)", project.text("pnpm-workspace.yaml"), re.M | re.S)
    patterns += re.findall(r"[\w.*!@][\w./*!@-]*", re.sub("#.*", "", yaml[1])) if yaml else []
    found = {
        posixpath.dirname(name)
        for pattern in (f"{posixpath.normpath(each)}/package.json" for each in patterns)
        for name in project.find(pattern, pattern.replace("**/", ""))
        if "**" in pattern or name.count("/") == pattern.count("/")
    }
    return sorted(folder for folder in found if folder and "node_modules/" not in folder)


def _dependencies(manifest: Json) -> Iterator[str]:
    for key in manifest:
        if key.endswith("ependencies"):
            yield from map(str, table_at(manifest, key).values())


def _lifecycle(manifest: Json) -> list[str]:
    """The scripts that an install runs. Running `install` brings the two around it."""
    scripts = table_at(manifest, "scripts")
    around = ["install"] if "install" in scripts else ["preinstall", "postinstall"]
    return [name for name in (*around, "prepare") if name in scripts]


def _install(words: Words, project: Project) -> Install | None:
    line = join(words)
    if not (known := _INSTALL.fullmatch(line)) or "--global" in words or project.has("binding.gyp"):
        return None
    manager, top, files = known[1], project.top, project.gather(*_LOCKS, *_SETTINGS)
    # pnpm and yarn copy a package from a folder. npm links it, unless it is told otherwise.
    copies = manager != "npm" or "install-links" in f"{line} {project.text('.npmrc')}"
    linked: list[str] = []
    for name in top.anywhere("package.json"):
        package, manifest = top.within(posixpath.dirname(name)), top.table(name)
        read = {key: value for key, value in manifest.items() if _READ.fullmatch(key)}
        files[name] = json.dumps(read, sort_keys=True).encode() if manifest else top.data(name)
        # A link is made only to a program that is there.
        files |= {package.path(each): b"" for each in _bins(manifest).values()}
        for wanted in _dependencies(manifest):
            if re.match(r"file:|\.\.?/", wanted):
                if package.has(path := wanted.removeprefix("file:")):
                    files[package.path(path)] = package.data(path)
                else:
                    linked.append(package.path(path))
    injects = "inject" in f"{project.text('pnpm-workspace.yaml')} {project.text('.npmrc')}"
    injects |= any(b'"injected"' in text for name, text in files.items() if name.endswith(".json"))
    if injects or (linked and copies):
        return None
    loose = _STRICT.sub("", line).replace("npm ci", "npm install")
    relock = f"{loose} --no-frozen-lockfile" if manager == "pnpm" else loose
    own = "" if "--ignore-scripts" in words else _own_scripts(project, manager, linked)
    return Install(line, files, own, relock if relock != line else "")


def _own_scripts(project: Project, manager: str, linked: list[str]) -> str:
    def one_by_one(folders: list[str]) -> Iterator[str]:
        for folder in folders:
            for name in _lifecycle(project.within(folder).table("package.json")):
                yield run_in(quote(folder), f"{manager} run {name}")

    members = _members(project)
    others = [posixpath.relpath(each, project.folder or ".") for each in dict.fromkeys(linked)]
    steps = [*one_by_one([each for each in others if each not in (".", *members)])]
    if manager in _EVERY_MEMBER:  # which knows their order
        wanted = (_lifecycle(project.within(each).table("package.json")) for each in members)
        names = {name for each in wanted for name in each}
        order = ("preinstall", "install", "postinstall", "prepare")
        steps += [_EVERY_MEMBER[manager].format(name) for name in order if name in names]
    else:
        steps += one_by_one(members)
    return chained(
        *steps, *(f"{manager} run {n}" for n in _lifecycle(project.table("package.json")))
    )


def _bins(manifest: Json) -> dict[str, str]:
    named = manifest.get("bin")
    if isinstance(named, str):
        return {str(manifest.get("name", "")).rpartition("/")[2]: named}
    return {name: str(path) for name, path in table_at(named).items()}


def _programs(project: Project) -> dict[str, str]:
    return {
        name: join(["node", str(project.root / project.within(folder).path(path))])
        for folder in (".", *_members(project))
        for name, path in _bins(project.within(folder).table("package.json")).items()
    }


NODE = Ecosystem(
    "node",
    ("package.json",),
    _recipe,
    _install,
    locks=_LOCKS,
    toolchain=("node", "npm", "pnpm", "yarn"),
    probe="npm pack --cache .cache ms; ! command -v yarn || yarn info ms",
    programs=_programs,
)
