"""Rust, Go, Maven, Gradle and make."""

import posixpath
import re
from shlex import join, quote

from handrail.core.proof.ecosystems.ecosystem import Ecosystem, Install, Recipe, Words, can_run
from handrail.core.proof.ecosystems.project import Project, table_at, value_at

_CARGO_SETTINGS = (".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml")
_GRADLE_BUILDS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


def _cargo_recipe(project: Project) -> Recipe | None:
    if not (project.has("Cargo.toml") and can_run("cargo")):
        return None
    manifests = (project.text(name) for name in project.anywhere("Cargo.toml"))
    needs = any(re.search(r"dependencies(?:\.|\]\s*[^\s\[])", text) for text in manifests)
    every = " --workspace" * ("workspace" in project.table("Cargo.toml"))
    return Recipe("cargo fetch" * needs, f"cargo test{every} --no-fail-fast")


def _cargo_install(words: Words, project: Project) -> Install | None:
    """It also compiles the dependencies, against empty sources of which nothing is kept."""
    if words[:2] != ("cargo", "fetch"):
        return None
    top, files = project.top, project.gather("Cargo.toml", "Cargo.lock", *_CARGO_SETTINGS)
    manifests = {name: top.table(name) for name in top.anywhere("Cargo.toml")}
    roots = set(top.anywhere("src/lib.rs", "src/main.rs", "src/bin/*.rs", "build.rs"))
    for name, manifest in manifests.items():
        crate = top.within(posixpath.dirname(name))
        listed = [manifest.get(kind) for kind in ("bin", "test", "bench", "example")]
        for target in [manifest.get("lib"), *(t for e in listed if isinstance(e, list) for t in e)]:
            named, path = value_at(target, "name"), value_at(target, "path")
            found = (
                crate.find(str(path)) if path else crate.find(f"*/{named}.rs", f"*/{named}/main.rs")
            )
            roots |= {*map(crate.path, found)}
    files |= {name: b"" if name.endswith("lib.rs") else b"fn main() {}\n" for name in roots}
    crates = filter(None, (value_at(each, "package", "name") for each in manifests.values()))
    every = " --workspace" * ("workspace" in project.table("Cargo.toml"))
    forget = "".join(f"cargo clean --quiet -p {quote(str(name))} 2>/dev/null; " for name in crates)
    # Whatever cannot be shown to be free of those sources goes.
    own = "|".join(re.escape(str(table_at(m, "package").get("name"))) for m in manifests.values())
    left = f"ls target/*/.fingerprint 2>/dev/null | grep -Eq {quote(f'^({own})-[0-9a-f]{{16}}$')}"
    build = f"{{ cargo test --no-run{every}; {forget}! {left} || rm -rf target; }}"
    return Install(f"{join(words)} && {build}", files)


def _cargo_programs(project: Project) -> dict[str, str]:
    manifest = project.table("Cargo.toml")
    named = manifest.get("bin") if isinstance(manifest.get("bin"), list) else []
    named = named or [manifest.get("package")] * project.has("src/main.rs")
    where = str(project.root / project.path("Cargo.toml"))
    return {
        name: join(["cargo", "run", "--quiet", "--manifest-path", where, "--bin", name, "--"])
        for name in (str(value_at(each, "name")) for each in named)
    }


def _go_recipe(project: Project) -> Recipe | None:
    if not (project.has("go.mod", "go.work") and can_run("go")):
        return None
    modules = project.anywhere("go.mod") if project.has("go.work") else ["go.mod"]
    needs = any("require" in project.text(name) for name in modules)
    used = re.findall(r"^(?:use)?\s+(\.\S*)", project.text("go.work"), re.M) or ["."]
    install = "go mod download" if needs and not project.has("vendor/modules.txt") else ""
    return Recipe(install, join(["go", "test", *(f"{each.rstrip('/')}/..." for each in used)]))


def _go_install(words: Words, project: Project) -> Install | None:
    if words[:3] != ("go", "mod", "download"):
        return None
    files = project.gather("go.mod", "go.sum", "go.work", "go.work.sum")
    return Install(join(words), files, warm="go test -run '^$' ./...")


def _go_programs(project: Project) -> dict[str, str]:
    module = re.search(r"^module\s+(\S+?)(?:/v\d+)?\s*$", project.text("go.mod"), re.M)
    found = {}
    for name in project.find("main.go", "cmd/*/main.go") if module else ():
        folder = posixpath.dirname(name)
        where = quote(str(project.root / project.path(folder or ".")))
        build = f'made=$(mktemp -d)/it && (cd {where} && go build -o "$made") && "$made"'
        found[(folder or (module[1] if module else "")).rpartition("/")[2]] = build
    return found


def _wrapped(project: Project, wrapper: str, program: str) -> str:
    if not can_run("java"):
        return ""
    return f"./{wrapper}" if project.has(wrapper) else program if can_run(program) else ""


def _maven_recipe(project: Project) -> Recipe | None:
    maven = project.has("pom.xml") and ("mvn" if can_run("mvn") else _wrapped(project, "mvnw", ""))
    return Recipe(f"{maven} -B -q test-compile", f"{maven} -B test") if maven else None


def _maven_install(words: Words, project: Project) -> Install | None:
    """With no sources, compiling only downloads. The tests compile the commit themselves."""
    goals = [word for word in words[1:] if not word.startswith("-")]
    fetching = all(
        re.fullmatch(r"dependency:(?:go-offline|resolve\S*)|test-compile", g) for g in goals
    )
    if words[0] not in ("mvn", "./mvnw") or not goals or not fetching:
        return None
    files = project.gather("pom.xml", "mvnw", ".mvn/*")
    tidy = "find . -name target -type d -prune -exec rm -rf {} +"
    return Install(f"{join(words)} && {tidy}", files, warm=f"{words[0]} -B -q test")


def _gradle_recipe(project: Project) -> Recipe | None:
    gradle = project.has(*_GRADLE_BUILDS) and _wrapped(project, "gradlew", "gradle")
    run = f"{gradle} --no-daemon"
    return Recipe(f"{run} -q dependencies", f"{run} --continue test") if gradle else None


def _gradle_install(words: Words, project: Project) -> Install | None:
    tasks = [word for word in words[1:] if not word.startswith("-")]
    if words[0] not in ("gradle", "./gradlew") or tasks != ["dependencies"]:
        return None
    files = project.gather(*_GRADLE_BUILDS, "gradlew", "gradle/*", "gradle.properties")
    return Install(f"{join(words)} && rm -rf .gradle", files, warm=f"{words[0]} --no-daemon test")


def _make_recipe(project: Project) -> Recipe | None:
    text = project.text("Makefile") or project.text("makefile") or project.text("GNUmakefile")
    targets = (t for t in ("test", "tests", "check") if re.search(rf"^{t}\s*:(?!=)", text, re.M))
    target = next(targets, "")
    return Recipe("", f"make {target}") if target and can_run("make") else None


CARGO = Ecosystem(
    "cargo",
    ("Cargo.toml",),
    _cargo_recipe,
    _cargo_install,
    locks=("Cargo.lock",),
    toolchain=("cargo", "rustc"),
    probe="cargo init --name probe --vcs none && cargo add itoa && cargo fetch",
    programs=_cargo_programs,
)
GO = Ecosystem(
    "go",
    ("go.mod", "go.work"),
    _go_recipe,
    _go_install,
    locks=("go.sum", "go.work.sum"),
    toolchain=("go",),
    probe="go mod init probe && go get golang.org/x/sync@v0.1.0",
    programs=_go_programs,
)
MAVEN = Ecosystem(
    "maven",
    ("pom.xml",),
    _maven_recipe,
    _maven_install,
    toolchain=("java", "mvn"),
    junit=("**/target/surefire-reports/TEST-*.xml",),
    probe="mvn -B -q help:help",
)
GRADLE = Ecosystem(
    "gradle",
    _GRADLE_BUILDS,
    _gradle_recipe,
    _gradle_install,
    toolchain=("java", "gradle"),
    junit=("**/build/test-results/**/TEST-*.xml",),
    probe='echo \'repositories.mavenCentral(); configurations.create("it")'
    '; dependencies.add("it", "junit:junit:4.13"); configurations.it.resolve()\''
    " > build.gradle && gradle --no-daemon -q help",
)
MAKE = Ecosystem("make", (), _make_recipe)
