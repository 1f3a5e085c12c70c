import signal

import pytest

from handrail.tui.cli import output
from handrail.tui.cli.main import main
from tests.support.cli import Ran

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@pytest.fixture
def here(workspace, monkeypatch, capsys, request):
    """Runs the command in this process, which spares a test the time that a start takes."""
    monkeypatch.chdir(workspace.root)
    if "endpoint" in request.fixturenames:
        for name, value in request.getfixturevalue("endpoint").env.items():
            monkeypatch.setenv(name, value)

    def run(*words, code=None):
        output.stdout.used = False
        ran = Ran(main([*map(str, words)]), *capsys.readouterr())
        assert code in (None, ran.code), f"exit {ran.code}\n{ran.out}\n{ran.err}"
        return ran

    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)
