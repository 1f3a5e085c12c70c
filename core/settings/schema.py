"""Every setting, with its default. A field's name is its key in handrail.toml."""

from dataclasses import dataclass, field
from typing import Any, Literal

ROLES = (
    "planner",
    "proposer",
    "reviewer",
    "builder",
    "evaluator",
    "worker",
    "packager",
    "hand",
    "summarizer",
)

Policy = Literal["ask", "auto", "never"]
Wire = Literal["auto", "chat", "responses", "messages"]


@dataclass(frozen=True)
class Endpoint:
    url: str = ""
    key: str = field(default="", repr=False)
    key_env: str = ""
    wire: Wire = "auto"
    context_window: int | None = None
    max_output_tokens: int | None = None
    images: bool | None = None
    stall_seconds: float | None = None
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Retries:
    """Of a model request."""

    first_delay: float = 1.0
    longest_delay: float = 60.0
    park_after: float = 900.0


@dataclass(frozen=True)
class Budget:
    steps: int | None = None
    tokens: int | None = None
    dollars: float | None = None
    minutes: float | None = None


@dataclass(frozen=True)
class SandboxSettings:
    enabled: bool = True
    ports: tuple[int, ...] = ()
    variables: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


@dataclass(frozen=True)
class McpServer:
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, repr=False)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 60.0


@dataclass(frozen=True)
class Criterion:
    weight: float = 1.0
    floor: float = 0.0
    description: str = ""


@dataclass(frozen=True)
class BuildSettings:
    rounds: int = 5
    threshold: float = 7.0
    planner: bool = True
    contract: bool = True
    browser: bool = True
    stop_after: tuple[Literal["spec", "contract"], ...] = ()
    product: Literal["auto", "web", "cli", "library", "change"] = "auto"
    rubric: dict[str, Criterion] = field(default_factory=dict)


@dataclass(frozen=True)
class ProjectSettings:
    checks: tuple[str, ...] = ()
    check_timeout: float = 300.0
    setup: str = ""
    copy: tuple[str, ...] = ()


@dataclass(frozen=True)
class BoardSettings:
    max_running: int = 3
    max_failures: int = 3
    retry_delay: float = 5.0
    max_created_cards: int = 12
    max_card_depth: int = 2


@dataclass(frozen=True)
class DiagnosticSettings:
    spawn_failure_threshold: int = 3
    crash_threshold: int = 2
    blocked_stale_hours: float = 24.0
    silent_minutes: float = 15.0
    approval_stale_minutes: float = 60.0


@dataclass(frozen=True)
class PackageSettings:
    iterations: int = 10
    tool_timeout: float = 30.0
    tool_retries: int = 2
    tool_retry_delay: float = 1.0
    context_window: int = 64_000
    tokens: int = 1_000_000
    minutes: float = 30.0


@dataclass(frozen=True)
class ScreenSettings:
    theme: Literal["dark", "light"] = "dark"
    ascii: bool | None = None
    bell: bool = True
    keys: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    # A model is `NAME` on the default endpoint, or `ENDPOINT:NAME` on one of `endpoints`.
    model: str = ""
    models: dict[str, str] = field(default_factory=dict)
    fallback_model: str = ""
    endpoint: Endpoint = Endpoint()
    endpoints: dict[str, Endpoint] = field(default_factory=dict)
    retries: Retries = Retries()

    approvals: Policy = "auto"
    sandbox: SandboxSettings = SandboxSettings()
    chromium: str = ""
    mcp: dict[str, McpServer] = field(default_factory=dict)

    max_iterations: int = 60
    compress_threshold: int = 80_000
    reset_threshold: int = 150_000
    budget: Budget = Budget()
    daily_budget: Budget = Budget()

    builds_folder: str = ""
    build: BuildSettings = BuildSettings()
    project: ProjectSettings = ProjectSettings()
    board: BoardSettings = BoardSettings()
    diagnostics: DiagnosticSettings = DiagnosticSettings()
    package: PackageSettings = PackageSettings()

    # Apprise URLs by name. They hold tokens, so they are secrets.
    channels: dict[str, str] = field(default_factory=dict, repr=False)
    notify: tuple[str, ...] = ()
    screen: ScreenSettings = ScreenSettings()
