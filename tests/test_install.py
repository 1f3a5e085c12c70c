"""handrail as people get it: installed outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.support.git import git, init_repository

ROOT = Path(__file__).parent.parent
PACKAGES = ("core", "hands", "skills", "tui")


def run(*command, **options):
    ran = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def environment(folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet"]


def test_the_wheel_holds_every_file_and_runs_the_demo_with_no_browser(
    source, tmp_path, monkeypatch
):
    files = {path.relative_to(source) for name in PACKAGES for path in (source / name).rglob("*.*")}
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index"]
    run(*pip, "--wheel-dir", tmp_path, source)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if name.startswith("handrail/")}
    assert packed == {f"handrail/{path}" for path in files}

    home = tmp_path / "venv"
    run(*environment(home), "--no-deps", "--no-index", wheel)
    # Dependencies are borrowed, by a path that does not bring the editable install along.
    [site] = home.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("HANDRAIL_CHROMIUM", str(tmp_path / "no-browser"))
    said = run(home / "bin/handrail", "demo", "--headless", cwd=tmp_path)
    assert "Round 3 passed: 4 checks held" in said
    assert "Browser checks and tests are skipped" in said


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_installed_from_a_git_url_with_its_dependencies_it_runs_the_demo(source, tmp_path):
    init_repository(source)
    git(source, "add", *PACKAGES, "pyproject.toml", "README.md", "LICENSE")
    git(source, "commit", "--quiet", "-m", "Release")
    run(*environment(tmp_path / "venv"), f"git+{source.as_uri()}")
    assert "Round 3 passed" in run(
        tmp_path / "venv/bin/handrail", "demo", "--headless", cwd=tmp_path
    )


def test_no_folder_of_tests_is_passed_over(pytestconfig):
    folders = {path.parent for path in Path(__file__).parent.rglob("test_*.py")}
    packages = [each for each in folders if (each / "__init__.py").exists()]
    skipped = pytestconfig.getini("norecursedirs")
    assert len(packages) > 20
    assert [each for each in packages if any(map(each.match, skipped))] == []
