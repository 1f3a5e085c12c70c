"""`trust` and `--version`."""

from argparse import ArgumentParser

from handrail.core.base import trust
from handrail.core.settings.load import read_settings
from handrail.tui.cli.invocation import Invocation


def version(call: Invocation) -> None:
    from importlib import metadata

    number = metadata.version("handrail")
    call.give({"version": number}, f"handrail {number}")


def declare_trust(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--show", action="store_true", help="only list what is and is not trusted")
    add("--revoke", action="store_true", help="trust nothing here")
    parser.set_defaults(run=change_trust)


def change_trust(call: Invocation) -> None:
    workspace = call.workspace
    subjects = trust.subjects(workspace)
    if call.args.revoke:
        trust.revoke(workspace)
    elif not call.args.show:
        held_back = read_settings(workspace).held_back
        trust.grant(workspace, subjects)
        for line in held_back:
            call.say(f"now in use from {line}")
    states = {
        str(path.relative_to(workspace.root)): trust.is_trusted(workspace, path)
        for path in subjects
    }
    lines = [f"{'trusted    ' if held else 'not trusted'}  {name}" for name, held in states.items()]
    if call.args.show:
        reading = read_settings(workspace)
        lines += [*reading.destinations, *(f"held back from {line}" for line in reading.held_back)]
    call.give(
        [{"path": name, "trusted": held} for name, held in states.items()],
        "\n".join(lines) or "This workspace has no settings, Hands or skills of its own to trust.",
    )
