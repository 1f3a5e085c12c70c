"""The person's compilers and package managers, shown without the credentials kept beside them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from shutil import which

from handrail.core.base.text import text_or_nothing
from handrail.core.sandbox.environment import (
    CERTIFICATE_VARIABLES,
    TOOLCHAIN_VARIABLES,
    URL_WITH_LOGIN,
)
from handrail.core.sandbox.mounts import SYSTEM, Mount, enclosing, exists, shown, within
from handrail.core.sandbox.scratch import Scratch

_UNDER_HOME = (
    *(".pyenv", ".local/bin", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools"),
    *(".local/share/pipx/venvs", ".local/pipx/venvs", ".local/share/pypoetry/venv"),
    *(".nvm", ".volta", ".local/share/fnm", ".bun/bin", ".deno/bin", ".cache/ms-playwright"),
    *(".cargo/bin", ".rustup", ".rbenv", ".sdkman/candidates", ".asdf", ".tool-versions"),
    *(".local/share/mise/installs", ".local/share/mise/shims"),
)
# A folder on PATH needs the folder above it if that has one of these.
_SIGNS_OF_A_PREFIX: tuple[str, ...] = (
    "pyvenv.cfg",
    "conda-meta",
    "pkg/tool",
    "lib/node_modules",
    "lib/jvm.cfg",
)
_SIGNS_OF_A_PREFIX += ("bin/mvn", "bin/gradle")
PREFIX_DEPTH = 5
# What is on PATH of these is often only a link to where they are installed.
_OFTEN_LINKED = ("uv", "poetry", "node", "npm", "pnpm", "yarn", "go", "java", "mvn", "gradle")

# Relative to the home folder. The sandbox's own caches are mounted in these places.
CACHES = (
    *(".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository"),
    *(".gradle/caches", ".local/share/pnpm/store", ".bun/install/cache", ".yarn/berry/cache"),
    ".gradle/wrapper",
)

# Unless it is told, pnpm keeps its store in the project, because that is another mount.
_PNPM_STORE = ".local/share/pnpm/store"
# Where `pip install` puts things, because ~/.local is the person's and read-only.
_PYTHON_BASE = ".python-user"

# These name mirrors, which an install needs, and may also hold tokens.
_HOME_SETTINGS = (
    *(".npmrc", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".cargo/config.toml", ".config/go/env", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc"),
    *(".m2/settings.xml", ".gradle/init.gradle"),
)
_SYSTEM_SETTINGS = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/npmrc", "/etc/uv/uv.toml")
_PREFIX_SETTINGS = (
    *(".npmrc", "npmrc", "etc/npmrc", "pip.conf", ".condarc", "config.toml", "uv/uv.toml"),
    *("versions/node/*/etc/npmrc", "versions/*/pip.conf", "conda/.condarc", "gitconfig"),
)
# It fails on read-only shims, and would make each `pip install` that worked exit with 1.
_PYENV_REHASH = "pyenv.d/exec/pip-rehash.bash"
_PREFIX_SECRETS = ("credentials", "credentials.toml", ".env", ".netrc", ".pypirc")
# They matter when handrail runs as root.
_SYSTEM_SECRETS = (
    *("shadow", "shadow-", "gshadow", "gshadow-", "sudoers", "sudoers.d", "environment"),
    *("ssh", "ssl/private", "pki/tls/private", "letsencrypt", "wireguard", "credstore"),
    *("apt/auth.conf", "apt/auth.conf.d", "NetworkManager", "kubernetes", "rancher", "krb5.keytab"),
)
_SECRET_LINE = re.compile(r"(token|password|secret|auth\w*|key|header)[\"']?\s*[=:]", re.IGNORECASE)
# Maven's logins, and its proxies, which a sandbox cannot reach.
_SECRET_ELEMENT = re.compile(
    r"<!--.*?-->|<(servers|proxies|[\w.-]*(?:passw|passphrase|token|secret|key)[\w.-]*)>.*?</\1>"
    r"|(?<=://)[^/\s<@]*@",
    re.IGNORECASE | re.DOTALL,
)


def toolchain_mounts(home: Path, needed: Sequence[Path], private: Sequence[Path]) -> list[Mount]:
    """The toolchains and `needed`, but for any that would show the whole of a `private` folder."""
    named = (os.environ.get(name, "") for name in TOOLCHAIN_VARIABLES + CERTIFICATE_VARIABLES)
    paths = [*needed, *(home / name for name in _UNDER_HOME), *map(Path, named)]
    for folder in _on_path():
        paths += [folder, folder.parent] if _is_a_prefix(folder.parent) else [folder]
    for program in (Path(each).resolve() for each in map(which, _OFTEN_LINKED) if each):
        paths.append(next(filter(_is_a_prefix, program.parents[:PREFIX_DEPTH]), program))
    real = {path: path.resolve() for path in set(paths) if path.is_absolute() and exists(path)}
    too_wide = {folder for each in private for folder in (each, *each.parents)}
    found = {each for pair in real.items() if pair[1] not in too_wide for each in pair}
    chosen: list[Path] = []
    for path in sorted(found):
        in_system = within(path, SYSTEM) and not within(path, private)
        if not in_system and not within(path, chosen):
            chosen.append(path)
    return shown(chosen)


def installation_of(program: Path) -> list[Path]:
    """The folders that a program runs from, or else the program alone."""
    real = program.resolve()
    if packages := [each for each in real.parents if each.name == "node_modules"]:
        return packages[-1:]
    if not exists((environment := real.parent.parent) / "pyvenv.cfg"):
        return [real]
    python = (environment / "bin/python").resolve()
    if _is_a_prefix(prefix := python.parent.parent):
        return [environment, prefix]
    # Not the whole prefix, which may be the home folder.
    return [environment, python, *_glob(prefix, "lib*/*python3*")]


def credential_masks(mounts: Sequence[Mount], scratch: Scratch) -> list[Mount]:
    """Covers for the credentials that lie in `mounts`, the system's and the toolchains'."""
    prefixes = {mount.path for mount in mounts} | {folder.parent for folder in _on_path()}
    secrets = [Path("/etc", name) for name in _SYSTEM_SECRETS]
    secrets += [prefix / name for prefix in prefixes for name in (*_PREFIX_SECRETS, _PYENV_REHASH)]
    settings = [
        file for prefix in prefixes for name in _PREFIX_SETTINGS for file in _glob(prefix, name)
    ]
    masks = []
    for path in _visible(secrets, mounts):
        masks.append(Mount(path, None if path.is_dir() else scratch.file("")))
    for path in _visible(settings, mounts):
        masks.append(Mount(path, scratch.file(_without_secrets(path))))
    return masks


def furnish(home: Path, private_home: Path) -> None:
    """Give a new home the person's mirrors, and the way to their own Python packages."""
    files = {name: _without_secrets(home / name) for name in _HOME_SETTINGS}
    files[".config/pnpm/rc"] += f"\nstore-dir=~/{_PNPM_STORE}\n"
    for packages in _glob(home / ".local", "lib/python*/site-packages"):
        name = f"{_PYTHON_BASE}/{packages.relative_to(home / '.local')}/person.pth"
        files[name] = f"import site; site.addsitedir({str(packages)!a})\n"
    for name, text in files.items():
        if text:
            (private_home / name).parent.mkdir(parents=True, exist_ok=True)
            (private_home / name).write_text(text, encoding="utf-8")


def mirror_settings(home: Path) -> list[str]:
    """The text of each file in which the person may have named a mirror."""
    files = [*(home / name for name in _HOME_SETTINGS), *map(Path, _SYSTEM_SETTINGS)]
    return [_without_secrets(file) for file in files if exists(file)]


def home_variables(home: Path, path: str) -> dict[str, str]:
    """For a sandbox whose own home is at `home`. `path` is the person's PATH."""
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([path, f"{home / _PYTHON_BASE}/bin", f"{home}/.local/bin"]),
        "PYTHONUSERBASE": str(home / _PYTHON_BASE),
        # Debian and Ubuntu refuse pip for the system's sake, and here it cannot touch the system.
        "PIP_BREAK_SYSTEM_PACKAGES": "1",
        "pnpm_config_store_dir": str(home / _PNPM_STORE),
    }


def _is_a_prefix(folder: Path) -> bool:
    return any(exists(folder / sign) for sign in _SIGNS_OF_A_PREFIX)


def _on_path() -> list[Path]:
    folders = (Path(os.path.normpath(folder)) for folder in os.get_exec_path())
    return [folder for folder in folders if folder.is_absolute()]


def _glob(prefix: Path, pattern: str) -> list[Path]:
    with suppress(OSError):
        return list(prefix.glob(pattern)) if "*" in pattern else [prefix / pattern]
    return []


def _visible(paths: Sequence[Path], mounts: Sequence[Mount]) -> Iterator[Path]:
    for path in filter(exists, paths):
        # A link is covered where it leads.
        path = path.resolve() if path.is_symlink() or within(path, SYSTEM) else path
        if (around := enclosing(path, mounts)) and around.source:
            yield path


def _without_secrets(file: Path) -> str:
    text = text_or_nothing(file)
    if file.suffix == ".xml":
        return _SECRET_ELEMENT.sub("", text)
    return "".join(
        line
        for line in text.splitlines(keepends=True)
        if not (_SECRET_LINE.search(line) or URL_WITH_LOGIN.search(line))
    )
