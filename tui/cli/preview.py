"""`handrail preview`: a card's app in the person's own browser."""

import asyncio
from argparse import ArgumentParser

from handrail.core.sandbox.preview import guess_command, preview
from handrail.core.sandbox.status import sandbox_status
from handrail.tui.cli.arguments import add_card
from handrail.tui.cli.exits import NotDone
from handrail.tui.cli.invocation import Invocation


def declare_preview(parser: ArgumentParser) -> None:
    add_card(parser)
    does = "what starts the app, or '' to serve its files (default: as its agents started it)"
    parser.add_argument("--command", dest="start", metavar="CMD", help=does)
    does = "the port on this machine (default: a free one)"
    parser.add_argument("--port", type=int, default=0, metavar="N", help=does)
    parser.set_defaults(run=lambda call: asyncio.run(_serve(call)))


async def _serve(call: Invocation) -> None:
    card, settings, command = call.card(call.args.card), call.settings, call.args.start
    if command is None:
        command = guess_command(call.journal, card, settings)
    if not (status := sandbox_status(settings)).works:
        call.warn(f"The preview has no sandbox: {status.cause}. {status.fix}")
    if command:
        call.say(f"Starting: {command}", "quiet")
    async with preview(call.workspace, settings, card, command, call.args.port) as served:
        if not command:
            call.say("Serving the card's files.", "quiet")
        call.give(
            {"card": card.id, "url": served.url, "port": served.port, "ssh": served.ssh},
            f"{served.url}\nFrom another machine, first run: {served.ssh}",
        )
        call.say("Ctrl-C stops it.", "quiet")
        await served.server.ended()
        raise NotDone(f"The server has stopped. Its last output:\n{served.server.output}")
