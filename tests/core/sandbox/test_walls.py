"""What a command in the sandbox can and cannot do, tried on files and servers made here."""

import asyncio
import os
import shutil
import socket
import sys
import zipfile
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.base.redaction import keep_secret
from handrail.core.sandbox import mounts, toolchains, walls
from handrail.core.sandbox.environment import environment
from handrail.core.sandbox.history import OwnHistory
from handrail.core.sandbox.link import PYTHON
from handrail.core.settings.schema import SandboxSettings, Settings
from tests.support.git import commit, git, init_repository, script, write
from tests.support.sandbox import fetching, file_server, free_port, living, nap, needs_bubblewrap

pytestmark = needs_bubblewrap

SECRET = "canary-7f3a"


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    credentials = [".ssh/id_rsa", ".aws/credentials", ".netrc", ".cargo/credentials.toml"]
    credentials += [".local/share/uv/credentials/credentials.toml", ".config/gh/hosts.yml", "diary"]
    write(folder, dict.fromkeys(credentials, SECRET))
    npmrc = f"registry=http://localhost:4873/\n//localhost:4873/:_authToken={SECRET}\n"
    write(folder, {".npmrc": npmrc, ".nvm/versions/node/v22/etc/npmrc": npmrc})
    write(folder, {".config/pip/pip.conf": f"[global]\nindex-url = http://a:{SECRET}@localhost/"})
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
async def host_port():
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\nfrom the host")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


def on_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


async def test_only_the_tree_is_written_on_the_host(home, open_box, workspace, tmp_path):
    places = [home / "made", workspace.root / "made", workspace.state / "made", tmp_path / "made"]
    async with open_box() as box:
        await box.run("; ".join(f"echo x > '{place}'" for place in [*places, "made"]))
        assert await box.says("cat ~/made") == "x"
    assert [place for place in places if place.exists()] == []
    assert (box.root / "made").exists()


async def test_credentials_the_journal_and_the_workspace_are_out_of_sight(
    home, open_box, workspace
):
    write(workspace.root, {".env": SECRET})
    async with open_box() as box:
        (box.root / "control").write_text(SECRET)
        everywhere = f"'{home}' '{workspace.root}' '{workspace.state}'"
        assert await box.says(f"grep -rls {SECRET} {everywhere}") == str(box.root / "control")
        assert not (await box.run(f"test -e '{workspace.journal}'")).ok
        assert await box.says("cat ~/.npmrc") == "registry=http://localhost:4873/"


async def test_toolchains_under_home_run_and_cannot_be_changed(home, open_box, monkeypatch):
    folders = [".cargo/bin", ".nvm/versions/node/v22/bin", ".pyenv/shims", ".local/bin", "env/bin"]
    for number, folder in enumerate(folders):
        script(home / folder / f"tool{number}", f"echo {number}")
    script(home / "env/bin/tool4", 'cat "$(dirname "$0")/../lib/data"')
    write(home, {"env/pyvenv.cfg": "", "env/lib/data": "4"})
    on_path(monkeypatch, *(home / folder for folder in folders), home)
    async with open_box() as box:
        assert (await box.says("tool0; tool1; tool2; tool3; tool4")).split() == [*"01234"]
        assert "Read-only" in await box.says("echo x > ~/.cargo/bin/tool0")
        assert not (await box.run("cat ~/diary")).ok


async def test_pip_has_a_place_to_install_beside_the_persons_own_packages(home, open_box):
    packages = "lib/python{}.{}/site-packages".format(*sys.version_info)
    write(home / ".local", {f"{packages}/theirs.py": "", "bin/tool": ""})
    install = f"""base=$({PYTHON} -m site --user-base); mkdir "$base/bin"
        touch "$base/{packages}/ours.py" && ln -s {PYTHON} "$base/bin/installed"
        installed -c 'import ours, theirs; print("both")'"""
    async with open_box() as box:
        assert await box.says(install) == "both"
    assert not (home / ".local" / packages / "ours.py").exists()


@pytest.mark.parametrize("command", ["python3 -V", "uv -V", "cargo -V", "node -v", "go version"])
async def test_the_toolchains_of_this_machine_work(box, command):
    if not shutil.which(command.split()[0]):
        pytest.skip("not installed")
    ran = await box.run(command)
    assert ran.ok, ran.output


@pytest.mark.skipif("pyenv" not in (shutil.which("pip") or ""), reason="pip is not pyenv's")
async def test_pip_installs_under_pyenv_into_the_sandboxs_home(box):
    with zipfile.ZipFile(box.root / "greet-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet.py", "print('hello')")
        wheel.writestr("greet-1.dist-info/METADATA", "Name: greet\nVersion: 1\n")
        wheel.writestr("greet-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greet-1.dist-info/RECORD", "")
    ran = await box.run("pip install --no-index *.whl && python3 -m greet")
    assert ran.ok and ran.output.endswith("hello\n"), ran.output


async def test_what_is_private_stays_so_in_a_system_folder(
    open_box, workspace, tmp_path, monkeypatch
):
    """The test's folder stands in for /opt, with the workspace and a toolchain in it."""
    for module in (walls, toolchains):
        monkeypatch.setattr(module, "SYSTEM", (*mounts.SYSTEM, tmp_path))
    write(tmp_path, {"shop/.env": SECRET, "cargo/credentials.toml": SECRET, "control": SECRET})
    on_path(monkeypatch, script(tmp_path / "cargo/bin/tool", "echo works").parent)
    async with open_box() as box:
        assert (
            await box.says(f"tool; grep -rl {SECRET} '{tmp_path}'") == f"works\n{tmp_path}/control"
        )


@pytest.mark.parametrize("enabled", [True, False])
async def test_the_environment_holds_only_what_is_harmless_or_opened(
    open_box, monkeypatch, enabled
):
    keep_secret([f"sk-{SECRET}"])
    for name in ("OPENAI_API_KEY", "PGKEY"):
        monkeypatch.setenv(name, f"sk-{SECRET}")
    monkeypatch.setenv("SOME_SERVICE", SECRET)
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:{SECRET}@127.0.0.1:9")
    monkeypatch.setenv("PGUSER", "ada")
    opened = SandboxSettings(enabled=enabled, variables=("PG*",))
    async with open_box(Settings(sandbox=opened)) as box:
        await box.run("env > variables", network=True)
    variables = (box.root / "variables").read_text()
    assert "PGUSER=ada\n" in variables and SECRET not in variables


async def test_an_opened_path_may_be_a_link_in_a_folder_that_is_shown(open_box, home, tmp_path):
    write(tmp_path, {"data/prices.csv": "tea,3", "data/other.csv": SECRET})
    (link := home / ".nvm/prices.csv").symlink_to(tmp_path / "data/prices.csv")
    async with open_box(Settings(sandbox=SandboxSettings(read=(str(link),)))) as box:
        said = await box.says(f"cat {link} {tmp_path}/data/other.csv")
    assert "tea,3" in said and SECRET not in said


async def test_a_command_has_its_own_processes_and_no_privileges(box):
    assert await box.says("echo $PPID; grep CapEff /proc/self/status") == f"2\nCapEff:\t{0:016}"


async def test_the_host_is_reached_only_with_the_network_or_by_an_opened_port(open_box, host_port):
    async with open_box() as box:
        assert "Connection refused" in await box.says(fetching(host_port))
        assert await box.says(fetching(host_port), network=True) == "from the host"
        assert "Connection refused" in await box.says(fetching(host_port))
    opened = Settings(sandbox=SandboxSettings(ports=(host_port,)))
    async with open_box(opened) as box:
        assert await box.says(fetching(host_port)) == "from the host"
    async with open_box(opened, network=False) as sealed:
        assert "Connection refused" in await sealed.says(fetching(host_port))
        with pytest.raises(HandrailError, match="no network here"):
            await sealed.run("true", network=True)


async def test_a_unix_socket_of_the_host_is_out_of_reach(box, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("agent.sock")
        assert not (await box.run(f"test -S '{tmp_path}/agent.sock'")).ok


async def test_a_command_with_the_network_leaves_files_but_no_process(box):
    sleep = nap()
    await box.run(f"echo a > /tmp/a; echo b > ~/b; {sleep} &", network=True)
    assert not living(sleep)
    assert await box.says("cat /tmp/a ~/b") == "a\nb"


async def test_a_server_is_reached_by_the_next_command_and_by_no_other_sandbox(open_box):
    port = free_port()
    async with open_box() as box, open_box() as fresh:
        await box.run(f"echo hello > page; touch /tmp/left; {file_server(port)} &")
        waiting = f"until {fetching(port, 'page')} 2>/dev/null; do sleep 0.05; done"
        assert await box.says(waiting) == "hello"
        assert "Connection refused" in await fresh.says(fetching(port, "page"))
        assert not (await fresh.run("test -e /tmp/left")).ok


async def test_a_home_lasts_as_long_as_its_tree_and_is_no_other_trees(open_box, workspace, tree):
    other = tree.with_name("other")
    other.mkdir()
    async with open_box() as box:
        await box.run("mkdir ~/installed; touch ~/installed/tool; chmod 500 ~/installed")
    async with open_box() as again, open_box(root=other) as fresh:
        assert await again.says("ls ~/installed") == "tool"
        assert not (await fresh.run("test -e ~/installed")).ok
        tree.rmdir()
    assert not list(workspace.state.rglob("installed"))


async def test_the_package_cache_lasts_and_is_not_the_persons(home, open_box):
    write(home, {".cache/theirs": ""})
    async with open_box() as box:
        await box.run("touch ~/.cache/wheel")
    async with open_box() as box, open_box(network=False) as sealed:
        assert await box.says("ls ~/.cache") == "wheel"
        assert not (await sealed.run("test -e ~/.cache/wheel")).ok


async def test_settings_open_paths(home, open_box, workspace):
    write(home, {"data/table": "rows", "out/.keep": ""})
    write(workspace.root, {"fixtures/one": "one"})
    opened = SandboxSettings(read=("~/data", "fixtures", "/no/such/folder"), write=("~/out",))
    async with open_box(Settings(sandbox=opened)) as box:
        await box.run(f"cat ~/data/table '{workspace.root}/fixtures/one' > ~/out/copy")
        assert "Read-only" in await box.says("touch ~/data/more")
    assert (home / "out/copy").read_text() == "rowsone"


async def test_a_link_planted_where_a_mount_goes_is_not_followed(home, open_box, tmp_path):
    (tmp_path / "outside").mkdir()
    async with open_box() as box:
        assert (await box.run(f"mv ~/.m2 ~/.m3 && ln -s '{tmp_path}/outside' ~/.m2")).ok
        with pytest.raises(HandrailError, match="A link is in the way"):
            await box.run("true", network=True)


@pytest.mark.parametrize("own", [False, True], ids=["worktree", "own repository"])
async def test_git_can_be_read_and_not_written(open_box, workspace, tree, own):
    repository = init_repository(tree if own else workspace.root, {"a": "one\n"})
    if not own:
        git(repository, "worktree", "add", "-b", "card", tree)
    git(repository, "remote", "add", "origin", f"http://me:{SECRET}@localhost/shop")
    async with open_box() as box:
        assert await box.says("echo two > a; git status -s; git log --format=%s") == "M a\nBegin"
        commit(tree, {"a": "two\n"}, "Second")
        git(repository, "config", "http.extraHeader", SECRET)
        git(repository, "gc", "--quiet")
        assert await box.says("git status -s; git log --format=%s") == "Second\nBegin"
        common = '"$(git rev-parse --git-common-dir)"'
        assert not (await box.run(f"grep -rs {SECRET} {common}")).output
        for attempt in (
            "rm -rf .git",
            "mv .git old",
            "echo x > .git",
            f"mkdir -p {common}/hooks",
            f"touch {common}/refs/heads/x",
            "git config core.fsmonitor x",
            "git -c user.name=a -c user.email=a@b commit --allow-empty -m x",
        ):
            assert not (await box.run(attempt)).ok, attempt
    assert git(tree, "log", "--format=%s") == "Second\nBegin"


async def test_git_works_after_a_command_that_was_cancelled_while_history_was_packed(
    open_box, workspace, tree, monkeypatch
):
    git(init_repository(workspace.root, {"a": "1"}), "worktree", "add", "-b", "card", tree)
    async with open_box() as box:
        with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
            patch.setattr(OwnHistory, "_pack", AsyncMock(side_effect=asyncio.CancelledError))
            await box.run("true")
        assert await box.says("git log --format=%s") == "Begin"


async def test_git_works_while_a_submodule_is_in_conflict(open_box, workspace, tree):
    git(init_repository(workspace.root, {"a": "1"}), "worktree", "add", "-b", "card", tree)
    for folder, digit in ((workspace.root, "1"), (tree, "2")):
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},library")
        git(folder, "commit", "-m", f"Pin {digit}")
    git(tree, "merge", git(workspace.root, "rev-parse", "HEAD"), check=False)
    async with open_box() as box:
        assert await box.says("git status -s; git log -1 --format=%s") == "AA library\nPin 2"


async def test_git_works_with_submodules(open_box, workspace, tree, tmp_path):
    library = init_repository(tmp_path / "library", {"lib": "1"})
    init_repository(workspace.root, {"a": "1"})
    git(workspace.root, "submodule", "add", library, "vendor/library")
    git(workspace.root, "commit", "-m", "Add the library")
    git(workspace.root, "worktree", "add", "-b", "card", tree)
    git(tree, "submodule", "update", "--init")
    async with open_box() as box:
        assert await box.says("echo 2 > vendor/library/lib; git status -s") == "m vendor/library"
        assert "vendor/library/lib" in (await box.use("list_files")).text
        assert not (await box.run("echo x > vendor/library/.git")).ok


async def test_a_git_pointer_that_an_agent_wrote_shows_no_repository(open_box, tree, tmp_path):
    other = init_repository(tmp_path / "other", {"a": SECRET})
    (tree / ".git").write_text(f"gitdir: {other}/.git\n")
    async with open_box() as box:
        assert not (await box.run(f"ls '{other}/.git'")).ok


HIDDEN = [".env", "api/.env.local", "handrail.toml", ".mcp.json", "deploy/key.pem", ".aws/config"]


@pytest.mark.parametrize("as_root", [True, False])
async def test_a_view_of_the_workspace_is_read_only_and_has_no_secrets(
    open_box, workspace, as_root
):
    root = init_repository(workspace.root, {"control": SECRET, ".env.example": "KEY="})
    write(root, dict.fromkeys([*HIDDEN, "inner/.git/config", "envs/live"], SECRET))
    git(root, "config", "http.extraHeader", SECRET)
    (root / "alias").symlink_to(".env")
    (root / ".env.live").symlink_to("envs/live")
    view = {"root": root, "writable": False} if as_root else {"cwd": root, "read": [root]}
    async with open_box(**view) as box:
        assert await box.says(f"grep -Rl {SECRET} .; cat .env.example") == "./control\nKEY="
        assert await box.says("git log --format=%s") == "Begin"
        assert "Read-only" in await box.says("touch new")

        # As an editor saves it.
        write(root, {"draft": SECRET})
        (root / "draft").replace(root / ".env")
        assert await box.says("cat .env") == ""


async def test_a_workspace_that_is_the_home_folder_shows_none_of_its_dot_files(home, open_box):
    async with open_box(root=home, writable=False) as box:
        assert await box.says(f"grep -rl {SECRET} .") == "./diary"


async def test_a_sealed_sandbox_sees_no_installed_package(open_box):
    if sys.prefix == sys.base_prefix or str(Path(sys.prefix, "bin")) in os.get_exec_path():
        pytest.skip("this environment is one of the toolchains")
    async with open_box(network=False) as box:
        assert (
            await box.says(f"{PYTHON} -c 'print(1)'; test -e '{pytest.__file__}' && echo 2") == "1"
        )


def test_installers_give_up_at_once_only_where_there_is_no_network():
    assert environment((), network=False)["npm_config_fetch_retries"] == "0"
    assert "npm_config_fetch_retries" not in environment((), network=True)
