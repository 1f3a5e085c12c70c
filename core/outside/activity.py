"""An outside agent's tool call, as its updates describe it, in the words of handrail's tools."""

import json
import os
import re
import shlex
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from handrail.core.base.record import Json
from handrail.core.base.redaction import mask
from handrail.core.base.text import clip, headline, plain, storable
from handrail.core.journal.events import CallEnded, StoredCall
from handrail.core.outside.catalog import SERVER
from handrail.core.outside.rpc import table, tables, words
from handrail.core.sandbox.output import SHOWN_CHARACTERS
from handrail.core.tools.editing import Diff, diff
from handrail.core.tools.files import LOGGED_DIFF

WRITES = ("edit", "delete", "move")
_NAMES = {"read": "read_file", "search": "search_files", "fetch": "web_fetch"}
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path")
# Each agent has its own way to join the name of an MCP server to that of a tool.
_SERVED = re.compile(rf"(?:mcp[_.]+)?{SERVER}[_./]+(\w+?)(?:__.*)?")
_SHELL = re.compile(r"(/\S+/)?(ba|z)?sh -l?c (.*)", re.S)


@dataclass
class Activity:
    id: str
    cwd: Path
    fields: Json = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)
    diffs: list[Json] = field(default_factory=list)
    printed: str = ""
    refusal: str = ""  # why it was not allowed

    def update(self, given: Json) -> None:
        """A later update holds only what has changed, and a question may hold less than that."""
        self.fields |= {name: value for name, value in given.items() if value}
        content = tables(given.get("content"))
        self.diffs = [each for each in content if each.get("type") == "diff"] or self.diffs
        self.printed = clip(self.printed + printed_in(given), SHOWN_CHARACTERS)

    @property
    def kind(self) -> str:
        return words(self.fields.get("kind")) or "other"

    @property
    def title(self) -> str:
        return words(self.fields.get("title"))

    @property
    def given(self) -> Json:
        return table(self.fields.get("rawInput"))

    @property
    def ended(self) -> bool:
        return self.fields.get("status") in ("completed", "failed")

    @property
    def command(self) -> str:
        named = self.given.get("command") or self.given.get("cmd") or self.title
        text = shlex.join(map(str, named)) if isinstance(named, list) else str(named)
        if wrapped := _SHELL.fullmatch(text):
            with suppress(ValueError):
                [text] = shlex.split(wrapped[3])
        return storable(text)

    @property
    def paths(self) -> list[str]:
        named = [each.get("path") for each in self.diffs + tables(self.fields.get("locations"))]
        named += [self.given.get(key) for key in _PATH_KEYS]
        return list(dict.fromkeys(self._short(each) for each in map(words, named) if each))

    def is_served(self, tools: Collection[str]) -> bool:
        """Whether it is a call of handrail's own tools, which ask and log for themselves."""
        if self.given.get("server") == SERVER and self.given.get("tool") in tools:
            return self.given.keys() <= {"server", "tool", "arguments"} and self.kind not in WRITES
        names = (self.id, self.title, words(table(self.fields.get("_meta")).get("toolName")))
        named = any((found := _SERVED.fullmatch(each)) and found[1] in tools for each in names)
        return named and self.kind not in ("execute", *WRITES)

    def call(self) -> StoredCall:
        arguments: Json = {"path": ", ".join(self.paths)} if self.paths else {}
        if self.kind == "execute":
            name, arguments = "run_bash", {"command": self.command}
        elif self.kind in WRITES:
            is_new = self.diffs and not any(each.get("oldText") for each in self.diffs)
            name = "write_file" if is_new or "content" in self.given else "edit_file"
        else:
            name = _NAMES.get(self.kind, "tool")
            brief = {key: v for key, v in self.given.items() if len(json.dumps(v)) < 2_000}
            arguments = brief | arguments if name != "tool" else {"title": self.title} | brief
        return StoredCall(id=self.id, name=name, arguments=arguments or {"title": self.title})

    def change(self) -> Diff:
        diffs = self.diffs
        if not diffs and self.paths and "content" in self.given:
            diffs = [{"path": self.paths[0], "newText": self.given["content"]}]
        each = [
            diff(
                self._short(words(one.get("path"))),
                words(one.get("oldText")) or None,
                words(one.get("newText")),
            )
            for one in diffs
        ]
        added, removed = sum(one.added for one in each), sum(one.removed for one in each)
        return Diff("".join(one.text for one in each), added, removed)

    def result(self) -> CallEnded:
        raw = table(self.fields.get("rawOutput"))
        code = raw.get("exit_code", table(raw.get("metadata")).get("exit"))
        ok = self.fields.get("status") == "completed" and not (self.refusal or code)
        change = self.change() if ok and self.kind in WRITES else Diff("", 0, 0)
        summary = f"+{change.added} −{change.removed}" if change.text else "" if ok else "failed"
        if isinstance(code, int):
            summary = f"exit {code}"
        return CallEnded(
            index=0,
            name=self.call()["name"],
            text=self.refusal or clip(mask(plain(self._output())), SHOWN_CHARACTERS),
            ok=ok,
            summary="rejected" if self.refusal else summary if self.ended else "interrupted",
            diff=clip(mask(change.text), LOGGED_DIFF),
            fault=None if self.ended or self.refusal else "interrupted",
            seconds=round(time.monotonic() - self.began, 3),
        )

    def _output(self) -> str:
        raw, content = self.fields.get("rawOutput"), tables(self.fields.get("content"))
        said = "\n".join(words(table(each.get("content")).get("text")) for each in content).strip()
        said = re.sub(r"\A```\w*\n(.*?)\n?```\Z", r"\1", said, flags=re.S)
        named = (words(table(raw).get(key)) for key in ("formatted_output", "output", "stdout"))
        unended = "" if self.ended else "Interrupted. It may have done part of its work."
        return unended or said or words(raw) or next(filter(None, named), self.printed or "(done)")

    def _short(self, path: str) -> str:
        return headline(os.path.normpath(path).removeprefix(f"{self.cwd}/"), 300)


def printed_in(update: Json) -> str:
    """The output of a command that is still running, from the agents that send it."""
    meta = table(update.get("_meta"))
    return words(
        table(meta.get("terminal_output_delta") or meta.get("terminal_output")).get("data")
    )
