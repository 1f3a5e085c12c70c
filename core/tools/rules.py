"""Reads shell commands, for saved rules and for what is plainly read-only.

Only a small part of bash is understood: literal words, joined by `&&`, `||`, `;`, `|` or new lines.
Whatever else a script holds makes it opaque, so nothing depends on agreeing with bash about it.
"""

import re
import shlex
from collections.abc import Callable, Collection, Sequence

Words = tuple[str, ...]

EXACTLY = "exactly: "
ONLINE = "with network: "

_TOKEN = re.compile(
    r"""[ \t]*(?:
      (?P<joint> && | \|\| | [;|\n] )
    | (?P<quiet> 2>&1 | [12]?>[ ]?/dev/null ) (?=[ \t;|\n]|&&|\Z)
    | (?P<word> (?: [\w@%+=:,./^-] | (?<=\w)~ | '[^'\n]*' | "[^"$`\\\n]*" )++ ) (?=[ \t;|&\n]|\Z)
    )""",
    re.VERBOSE,
)
_KEYWORDS = {"if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case"}
_KEYWORDS |= {"esac", "select", "function", "coproc", "time"}

# These run the project's code or its dependencies' anyway, so their arguments grant nothing more.
_ANY_ARGUMENTS = re.compile(
    r"(?:(?:npm|pnpm|yarn|bun) (?:install|ci|add|test|run [\w:-]+)"
    r"|(?:uv run |python3? -m )?pytest|(?:uv |python3? -m )?pip3? install|uv (?:sync|add|lock)"
    r"|cargo (?:build|check|test|clippy|fetch|add)|go (?:build|test|vet|get|mod \w+)"
    r"|node --test|git status)(?= |$)"
)

# Each program with the options that leave it read-only and inside the files that it is given.
_GIT_OPTIONS = (
    r"--|-[0-9]+|-[bnpsuw]+|-U[0-9]+|--(short|porcelain|branch|stat|numstat|name-only|name-status"
    r"|oneline|graph|decorate|cached|staged|all|patch|no-color|max-count=[0-9]+)"
)
_READ_ONLY = {
    "pwd": "",
    "true": "",
    "echo": "-[ne]+",
    "ls": "-[1aAdFhlrRSt]+",
    "cat": "-[An]+",
    "head": "-[cn]?[0-9]*",
    "tail": "-[cn]?[0-9]*",
    "wc": "-[clmw]+",
    "grep": "-[ABCEFHLchilnoqrsvwx0-9]+|--include=.*",
    **{f"git {verb}": _GIT_OPTIONS for verb in ("status", "diff", "log", "show", "ls-files")},
}


def parse(script: str) -> list[Words] | None:
    """The simple commands of a script, or None if it is opaque."""
    commands: list[list[str]] = [[]]
    script, position = script.rstrip(" \t\n"), 0
    while position < len(script):
        token = _TOKEN.match(script, position)
        if token is None:
            return None
        position = token.end()
        if token["joint"]:
            commands.append([])
        elif token["word"]:
            commands[-1].append(re.sub(r"""(['"])(.*?)\1""", r"\2", token["word"]))
    found = [tuple(words) for words in commands if words]
    if any(words[0] in _KEYWORDS or "=" in words[0] for words in found):
        return None
    return found or None


def rule_for(script: str, *, network: bool) -> str:
    """The rule to offer: a line for each command, or the very text of an opaque script."""
    prefix = ONLINE if network else ""
    commands = parse(script)
    if commands is None:
        return prefix + EXACTLY + script
    return "\n".join(dict.fromkeys(prefix + _pattern(words) for words in commands))


def allows(
    rules: Collection[str],
    script: str,
    *,
    network: bool,
    harmless: Callable[[Words], bool] = lambda words: False,
) -> bool:
    """Whether each command of the script is `harmless` or matches a rule.

    A rule that grants the network also allows its command without.
    """
    usable = [rule for rule in rules if rule.startswith(ONLINE) or not network]
    commands = parse(script)
    if commands is None:
        return any(rule.removeprefix(ONLINE) == EXACTLY + script for rule in usable)
    patterns = [
        line.removeprefix(ONLINE)
        for rule in usable
        if not rule.removeprefix(ONLINE).startswith(EXACTLY)
        for line in rule.split("\n")
    ]
    return all(harmless(words) or _matches(words, patterns) for words in commands)


def plainly_read_only(words: Words, readable: Callable[[str], bool]) -> bool:
    """Whether a command only reads, and only paths that are `readable`."""
    length = 2 if words[0] == "git" else 1
    options = _READ_ONLY.get(" ".join(words[:length]))
    if options is None or " " in words[0]:
        return False
    return all(
        re.fullmatch(options, word) if word.startswith("-") else readable(word)
        for word in words[length:]
    )


def _pattern(words: Words) -> str:
    line = _line(words)
    return f"{found[0]} *" if (found := _ANY_ARGUMENTS.match(line)) else line


def _matches(words: Words, patterns: Sequence[str]) -> bool:
    line = _line(words)
    return any(
        f"{line} ".startswith(pattern[:-1]) if pattern.endswith(" *") else line == pattern
        for pattern in patterns
    )


def _line(words: Words) -> str:
    # A star in a word comes out quoted, so it is never taken for a pattern's.
    return shlex.join(words)
