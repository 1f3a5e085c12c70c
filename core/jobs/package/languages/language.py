"""The description of a language. Each module that has one is listed in `catalog.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from handrail.core.jobs.package.languages.naming import PASCAL, UPPER, Case
from handrail.core.jobs.package.languages.symbol import Reading
from handrail.core.jobs.package.source import PackageFiles


@dataclass(frozen=True)
class Runner:
    """One way to run a package's tests. Both scripts run in the sandbox."""

    probe: str  # exits 0 where this runner works
    command: str  # exits 0 unless a test fails, also when there is none
    proof: str  # matches its output when at least one test ran and passed
    helper: str = ""  # a file beside this one, which the command finds in its folder as `.NAME`


@dataclass(frozen=True)
class Language:
    name: str
    aliases: tuple[str, ...]  # other words for it and for its ecosystem
    suffixes: tuple[str, ...]
    read: Callable[[PackageFiles], Reading]
    layout: str  # tells the agent where things go
    toolchain: str  # tells the person what to install
    runners: tuple[Runner, ...]  # the first that works is used
    functions: Case
    types: Case = PASCAL
    constants: Case = UPPER
    # Its names for the methods that every language spells its own way; see inspection.IDIOMS.
    idioms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    has_types: bool = True  # without them, exports of kind `type` are not asked for
    has_statics: bool = True  # without them, a static method is a function of the package
    has_default: bool = False  # without one, a default export is named after the package

    def cases(self, kind: str) -> tuple[Case, ...]:
        """The conventions for a kind of export, the usual one first."""
        if kind in ("function", "method"):
            return (self.functions,)
        if kind in ("class", "type", "enum"):
            return (self.types,)
        if kind == "constant":
            return (self.constants, self.functions)
        return (self.functions, self.types, self.constants)
