"""Shell completion. Each script only asks handrail, whose parsers know what may come next."""

import shlex
from argparse import SUPPRESS, Action, ArgumentParser, _SubParsersAction
from collections.abc import Mapping, Sequence
from contextlib import suppress

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import headline
from handrail.core.journal import queries
from handrail.tui.cli.arguments import typed_path
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.main import KNOWN, command_parser, top_parser

CARDS_OFFERED = 50

SCRIPTS = {
    "bash": """\
_handrail() {
    local IFS=$'\\n'
    COMPREPLY=($(handrail completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
}
complete -o default -F _handrail handrail""",
    "zsh": """\
#compdef handrail
_handrail() {
    local -a found
    found=(${(f)"$(handrail completion zsh --line="${words[1,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then _describe handrail found; else _files; fi
}
if [[ $funcstack[1] == _handrail ]]; then _handrail; else compdef _handrail handrail; fi""",
    "fish": """\
function __handrail
    set -l line (commandline -cp)
    handrail completion fish --line="$line" 2>/dev/null; or __fish_complete_path (commandline -ct)
end
complete -c handrail -f -a '(__handrail)'""",
}
INSTALLING = """\
To switch it on, add the line for your shell to its start-up file:
  eval "$(handrail completion bash)"    ~/.bashrc
  eval "$(handrail completion zsh)"     ~/.zshrc, after compinit
  handrail completion fish | source     ~/.config/fish/config.fish"""
_FORMATS = {"bash": "{0}", "zsh": "{0}:{1}", "fish": "{0}\t{1}"}


def declare_completion(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=SCRIPTS, help="the shell that is to read it")
    parser.epilog = INSTALLING
    parser.add_argument("--line", help=SUPPRESS)
    parser.set_defaults(run=completion)


def completion(call: Invocation) -> int:
    shell, line = call.args.shell, call.args.line
    if line is None:
        call.give(SCRIPTS[shell], SCRIPTS[shell])
        return 0
    offered: Mapping[str, str] = {}
    lead = ""
    with suppress(ValueError, HandrailError):  # An open quote, or a command that does not exist.
        # The added letter makes a word of what is not typed yet.
        _, *before, last = shlex.split(f"{line}_")
        if last.startswith("--") and "=" in last:
            flag, _, last = last.partition("=")
            before.append(flag)
            lead = "" if shell == "bash" else f"{flag}="  # bash begins a new word at the sign.
        possible = _next(call, before, last).items()
        offered = {word: about for word, about in possible if word.startswith(last[:-1])}
    for word, about in offered.items():
        call.say(_FORMATS[shell].format(lead + word, headline(about)))
    return 0 if offered else 1


def _next(call: Invocation, before: Sequence[str], last: str) -> Mapping[str, str]:
    """What may follow these words, each with a description."""
    parser: ArgumentParser = top_parser()
    named, given = False, 0
    wants: Action | None = None
    for word in before:
        if wants:
            if wants.dest == "folder":
                call.args.folder = word
            wants = None
        elif word.startswith("-"):
            flag = parser._option_string_actions.get(word)
            wants = flag if flag and flag.nargs != 0 else None
        elif not named:
            parser, named = command_parser(word), True
        elif inner := _subcommand(_positional(parser, given), word):
            parser, given = inner, 0
        else:
            given += 1
    if wants is None and last.startswith("-"):
        flags = parser._option_string_actions.items()
        return {name: each.help or "" for name, each in flags if each.help != SUPPRESS}
    if wants is None and not named:
        return {name: does for name, (_, does) in KNOWN.items()}
    return _values(call, wants or _positional(parser, given))


def _positional(parser: ArgumentParser, given: int) -> Action | None:
    slots = [action for action in parser._actions if not action.option_strings]
    return slots[given] if given < len(slots) else None


def _subcommand(slot: Action | None, word: str) -> ArgumentParser | None:
    return slot.choices.get(word) if isinstance(slot, _SubParsersAction) else None


def _values(call: Invocation, action: Action | None) -> Mapping[str, str]:
    if action is None:
        return {}
    if isinstance(action, _SubParsersAction):
        return {name: each.description or "" for name, each in action.choices.items()}
    if action.choices:
        return dict.fromkeys(map(str, action.choices), "")
    if (shown := str(action.metavar)).startswith("{"):
        return dict.fromkeys(shown.strip("{}").split(","), "")
    # Pressing Tab must not start a board in a folder that has none.
    if not (typed_path(call.args.folder) / ".handrail/board").is_file():
        return {}
    if action.dest == "hand":
        from handrail.hands.catalog import Catalog

        entries = Catalog(call.workspace).entries()
        return {each.name: each.hand.description for each in entries if each.hand}
    if action.metavar != "ID":
        return {}
    if action.dest == "approval":
        return {each.id: each.question.description for each in call.journal.open_approvals()}
    return {card.id: card.title for card in queries.latest(call.journal, CARDS_OFFERED)}
