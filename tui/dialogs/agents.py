"""The menus of outside agents: which are ready, their logins, and the one to use."""

from functools import partial

from handrail.core.base.errors import HandrailError
from handrail.core.base.workspace import config_home
from handrail.core.outside.access import Readiness, login_command, readiness
from handrail.core.outside.catalog import Program, find_program
from handrail.core.outside.logins import is_logged_in, log_out, login_folder, prepare_login
from handrail.core.settings.agents import OWN, outside_agent
from handrail.tui.dialogs.dialog import Choice, Option
from handrail.tui.dialogs.form import Form
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.set_up import set_up_form
from handrail.tui.terminal.keys import key_for
from handrail.tui.terminal.outside import hand_over


def set_up_dialog(screen: Opener) -> Choice | Form:
    """An installed agent is offered beside an endpoint."""
    options = [
        Option(each.title, partial(_set_up_with, screen, each), detail=_way(each))
        for each in readiness(screen.session.settings)
        if each.path
    ]
    if not options:
        return set_up_form(screen)

    def endpoint() -> None:
        screen.app.call_later(screen.app.push_screen, set_up_form(screen))

    options.append(Option("An endpoint", endpoint, detail="a URL, a key and a model"))
    text = "Who is to do the work? Either way it is sandboxed, and handrail judges the result."
    return Choice("Set up", options, text)


def agents_menu(screen: Opener) -> Choice:
    settings = screen.session.settings

    def look_at(found: Readiness) -> None:
        screen.app.call_later(screen.app.push_screen, _agent_menu(screen, found))

    options = [Option(OWN, partial(_use, screen, OWN), detail="its own loop, on your endpoint")]
    options += [Option(e.name, partial(look_at, e), detail=e.detail) for e in readiness(settings)]
    return Choice("Agents", options, f"New cards get {outside_agent(settings, 'worker') or OWN}.")


def _agent_menu(screen: Opener, found: Readiness) -> Choice:
    program = find_program(screen.session.settings, found.name)
    options = [Option("Give it new cards", partial(_use, screen, found.name), "u")] * found.ready
    if found.path and program.login_files:
        options.append(Option("Log in", partial(_log_in, screen, program), "i"))
    if is_logged_in(program):
        options.append(Option("Log out", partial(log_out, program), "o"))
    text = f"It is {found.detail}. {found.fix}"
    return Choice(found.title, options or [Option("Close", lambda: None)], text)


def _way(found: Readiness) -> str:
    return found.detail if found.ready else "log in with your subscription"


async def _set_up_with(screen: Opener, found: Readiness) -> None:
    if not found.ready:
        _log_in(screen, find_program(screen.session.settings, found.name))
    await _use(screen, found.name)


async def _use(screen: Opener, name: str) -> None:
    await screen.session.choose_agent(name)
    screen.header.announce("model", None)
    new = key_for(screen.header, "new")
    screen.app.notify(f"New cards get {name}, as saved in {config_home()}. {new} makes one.")


def _log_in(screen: Opener, program: Program) -> None:
    command, variables = login_command(program), prepare_login(program)
    hand_over(screen.app, command, login_folder(program), program.login_advice, variables)
    if not is_logged_in(program):
        raise HandrailError(f"{program.name} stored no login. Try again.")
