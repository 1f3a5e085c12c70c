"""`handrail agents`: other makers' agents, and their logins."""

import subprocess
from argparse import ArgumentParser
from dataclasses import asdict

from handrail.core.outside.access import login_command, readiness
from handrail.core.outside.catalog import find_program
from handrail.core.outside.logins import is_logged_in, log_out, login_folder, prepare_login
from handrail.tui.cli.arguments import add_action
from handrail.tui.cli.exits import NotDone
from handrail.tui.cli.invocation import Invocation


def declare_agents(parser: ArgumentParser) -> None:
    parser.set_defaults(run=list_agents)
    actions = parser.add_subparsers(metavar="ACTION")
    add_action(actions, "list", "say which agents are installed and ready", list_agents)
    for name, does, run in (
        ("login", "run an agent's own login, in a folder that is kept for handrail", login),
        ("logout", "delete that folder", logout),
    ):
        add_action(actions, name, does, run).add_argument("name", metavar="NAME", help="the agent")


def list_agents(call: Invocation) -> None:
    found = readiness(call.settings)
    width = max(len(each.name) for each in found)
    for each in [] if call.args.json else found:
        mark, tone = ("✓", "good") if each.ready else ("!", "warn") if each.path else ("-", "quiet")
        call.out.write(f"{mark} {each.name:<{width}}  ", tone)
        call.say(f"{each.title}: {each.detail}")
        if each.fix:
            call.say(f"{'':<{width + 4}}{each.fix}", "quiet")
    call.give([asdict(each) for each in found])


def login(call: Invocation) -> None:
    program = find_program(call.settings, call.args.name)
    command, variables = login_command(program), prepare_login(program)
    call.say(program.login_advice, "quiet")
    output = 2 if call.args.json else None
    code = subprocess.call(command, env=variables, cwd=login_folder(program), stdout=output)
    if not is_logged_in(program):
        raise NotDone(f"{program.name} ended with code {code}, and stored no login. Try again.")
    use = call.command("task", "--agent", program.name)
    said = f"{program.name} is logged in for handrail. To use it: {use} PROMPT"
    call.give({"name": program.name, "logged_in": True}, said)


def logout(call: Invocation) -> None:
    program = find_program(call.settings, call.args.name)
    said = "is logged out of" if log_out(program) else "had no login for"
    call.give({"name": program.name, "logged_in": False}, f"{program.name} {said} handrail.")
