from handrail.core.sandbox import status
from handrail.core.sandbox.status import sandbox_status
from handrail.core.settings.schema import Settings
from tests.support.git import script
from tests.support.sandbox import UNCONFINED


def failing_bubblewrap(folder, monkeypatch, *, apparmor):
    script(folder / "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (folder / "switch").write_text(f"{apparmor}\n")
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(status, "_APPARMOR_SWITCH", folder / "switch")
    return sandbox_status(Settings())


def test_a_missing_bubblewrap_is_named_with_its_fix(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    found = sandbox_status(Settings())
    assert not found.works and "bubblewrap" in found.cause and found.fix


def test_one_that_cannot_start_is_quoted(tmp_path, monkeypatch):
    found = failing_bubblewrap(tmp_path, monkeypatch, apparmor=0)
    assert not found.works and "uid map: Permission denied" in found.cause
    assert "user namespaces" in found.fix


def test_ubuntus_default_gets_the_profile_that_fixes_it(tmp_path, monkeypatch):
    found = failing_bubblewrap(tmp_path, monkeypatch, apparmor=1)
    assert f"profile bwrap {tmp_path}/bwrap flags=(unconfined) {{ userns, }}" in found.fix


def test_a_sandbox_that_is_switched_off_says_so():
    found = sandbox_status(Settings(sandbox=UNCONFINED))
    assert (found.works, found.fix) == (False, "Set sandbox.enabled = true.")
