"""Every setting, with its default. A field's name is its key in handrail.toml."""

from dataclasses import field
from typing import Annotated, Any, Literal

from handrail.core.base.record import record

Effort = Literal["auto", "off", "low", "medium", "high"]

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

# A number is never negative. These have a lowest and a highest value of their own.
Count = Annotated[int, 1, 10**12]
Positive = Annotated[float, 0.001, 10**12]
Score = Annotated[float, 0, 10]
Port = Annotated[int, 1, 65535]

Policy = Literal["ask", "auto", "never"]
Wire = Literal["auto", "chat", "responses", "messages"]


@record
class Endpoint:
    url: str = ""
    key: str = field(default="", repr=False)
    key_env: str = ""
    wire: Wire = "auto"
    context_window: Count | None = None
    max_output_tokens: Count | None = None
    images: bool | None = None
    stall_seconds: Positive | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict, repr=False)


@record
class Retries:
    """Of a model request."""

    first_delay: float = 1.0
    longest_delay: float = 60.0
    park_after: float = 900.0


@record
class Budget:
    steps: Count | None = None
    tokens: Count | None = None
    dollars: float | None = None
    minutes: Positive | None = None


@record
class SandboxSettings:
    enabled: bool = True
    ports: tuple[Port, ...] = ()
    variables: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    overlays: bool = True


@record
class McpServer:
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, repr=False)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    timeout: Positive = 60.0
    cwd: str = ""


@record
class AcpAgent:
    """An outside agent, or what is to be different about one that handrail knows."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, repr=False)
    model: str = ""
    wire: Literal["chat", "responses", "messages", "gemini"] | None = None
    mode: str = ""
    hosts: tuple[str, ...] = ()
    login: tuple[str, ...] = ()
    login_files: tuple[str, ...] = ()
    stall_minutes: Positive = 20.0


@record
class Criterion:
    weight: float = 1.0
    floor: Score = 0.0
    description: str = ""


@record
class BuildSettings:
    rounds: Count = 5
    threshold: Score = 7.0
    planner: bool = True
    contract: bool = True
    browser: bool = True
    stop_after: tuple[Literal["spec", "contract"], ...] = ()
    product: Literal["auto", "web", "cli", "library", "change"] = "auto"
    rubric: dict[str, Criterion] = field(default_factory=dict)


@record
class ProjectSettings:
    checks: tuple[str, ...] = ()
    check_timeout: Positive = 300.0
    setup: str = ""
    copy: tuple[str, ...] = ()
    parallel_checks: Count | None = None
    keep_gigabytes: Positive = 10.0


@record
class ProofSettings:
    doubts: Literal["hold", "warn"] = "hold"
    junit: tuple[str, ...] = ()


@record
class BoardSettings:
    max_running: Count = 3
    max_failures: Count = 3
    retry_delay: float = 5.0
    check_attempts: Count = 3
    max_created_cards: int = 12
    max_card_depth: int = 2
    max_reviews: Count = 3


@record
class DiagnosticSettings:
    spawn_failure_threshold: Count = 3
    crash_threshold: Count = 2
    blocked_stale_hours: float = 24.0
    silent_minutes: float = 15.0
    approval_stale_minutes: float = 60.0


@record
class PackageSettings:
    iterations: Count = 10
    tool_timeout: Positive = 30.0
    tool_retries: int = 2
    tool_retry_delay: float = 1.0
    context_window: Count = 64_000
    tokens: Count = 1_000_000
    minutes: Positive = 30.0


@record
class ForgeHost:
    kind: Literal["github", "gitea", "none"] | None = None
    url: str = ""  # of its web pages
    token: str = field(default="", repr=False)
    token_env: str = ""


@record
class ForgeSettings:
    remote: str = ""
    push_remote: str = ""
    poll_seconds: Positive = 60.0
    hosts: dict[str, ForgeHost] = field(default_factory=dict)


@record
class ScreenSettings:
    theme: Literal["dark", "light"] = "dark"
    ascii: bool | None = None
    bell: bool = True
    keys: dict[str, str] = field(default_factory=dict)


@record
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

    max_iterations: Count = 60
    compress_threshold: Count = 80_000
    reset_threshold: Count = 150_000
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
    effort: Effort = "auto"
    efforts: dict[str, Effort] = field(default_factory=dict)  # by role
    unattended: bool = False  # a build or a task never waits for a person
    max_handoffs: int = 8  # of one unattended agent, each at `max_iterations` steps
    agent: str = ""  # an outside one, as worker and builder and in any role that has no model
    agents: dict[str, str] = field(default_factory=dict)  # by role
    acp: dict[str, AcpAgent] = field(default_factory=dict)
    forge: ForgeSettings = ForgeSettings()
    proof: ProofSettings = ProofSettings()
