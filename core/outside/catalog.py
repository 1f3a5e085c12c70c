"""The agents that handrail knows by name, and those that the settings describe.

In a description, `$url` is the gateway with `/v1` and `$root` without, `$key` its placeholder,
`$model` and `$window` the model's name and size, and `$home` the agent's own folder.
"""

import json
from collections.abc import Mapping
from dataclasses import field, replace

from handrail.core.base.record import Json, record
from handrail.core.base.text import headline
from handrail.core.model.types import Misconfigured
from handrail.core.settings.agents import OWN
from handrail.core.settings.schema import AcpAgent, Settings
from handrail.core.settings.values import did_you_mean

SERVER = "handrail"  # what agents call the MCP server that has handrail's tools
PATIENCE = 7 * 24 * 3600  # seconds for one of those tools, which may wait for a person


@record
class Launch:
    """What a program is started with. `files` are written in its own folder."""

    args: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)


@record
class Program:
    name: str
    title: str
    command: str
    install: str = ""
    wire: str = ""  # the format in which it can talk to an endpoint
    home_variable: str = "HOME"  # any other leaves its commands the card's home
    always: Launch = Launch()
    keyed: Launch = Launch()  # on top of that, with an endpoint
    logged_in: Launch = Launch()  # or with a login
    mode: str = ""  # in which it asks before it acts, and no model answers
    # For one that asks only after failing in a sandbox of its own. Used where none would ask.
    free_mode: str = ""
    forgets: bool = False  # all of a turn that is cancelled, its prompt included
    session: Json = field(default_factory=dict)  # the `_meta` of a new session
    login: tuple[str, ...] = ()  # its arguments for logging in
    login_files: tuple[str, ...] = ()  # where that leaves the login, the main file first
    renews: bool = True  # it rewrites them as its token ages
    hosts: tuple[str, ...] = ()  # of its provider
    providers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # more, by login
    litter: tuple[str, ...] = ()  # what it may leave, empty, in a tree
    model: str = ""
    stall_minutes: float = AcpAgent().stall_minutes

    @property
    def login_advice(self) -> str:
        leave = "" if self.login else " Leave it with /quit when you are logged in."
        return f"This is {self.title}'s own login, kept apart from yours.{leave}"


def _gemini_settings(auth: str) -> dict[str, str]:
    settings = {
        "security": {"auth": {"selectedType": auth}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"exclude": ["web_fetch", "google_web_search", "ask_user", "enter_plan_mode"]},
    }
    return {".gemini/settings.json": json.dumps(settings)}


def _opencode_config(**more: object) -> dict[str, str]:
    asking = {"edit": "ask", "bash": "ask", "webfetch": "deny", "websearch": "deny"}
    config = {
        "permission": asking | {"question": "deny", "external_directory": "ask"},
        "share": "disabled",
        "snapshot": False,
        "agent": {"title": {"disable": True}},
        "experimental": {"mcp_timeout": PATIENCE * 1000},
    }
    return {"OPENCODE_CONFIG_CONTENT": json.dumps(config | more)}


_CODEX = 'web_search = "disabled"\ncli_auth_credentials_store = "file"\n'
_CODEX_KEYED = """model = "$model"
model_provider = "handrail"
model_context_window = $window
[model_providers.handrail]
name = "handrail"
base_url = "$url"
env_key = "HANDRAIL_PLACEHOLDER"
wire_api = "responses"
"""
_QWEN_SETTINGS = {
    "privacy": {"usageStatisticsEnabled": False},
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    "ui": {"enableFollowupSuggestions": False},
}
_VIBE_KEYED = """active_model = "handrail"
enable_telemetry = false
[[providers]]
name = "handrail"
api_base = "$url"
api_key_env_var = "HANDRAIL_PLACEHOLDER"
[[models]]
name = "$model"
provider = "handrail"
alias = "handrail"
"""

CLAUDE = Program(
    "claude",
    "Claude Code",
    "claude-agent-acp",
    "npm install -g @agentclientprotocol/claude-agent-acp@0.101.0",
    wire="messages",
    home_variable="CLAUDE_CONFIG_DIR",
    always=Launch(
        variables={
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_TOOL_TIMEOUT": str(PATIENCE * 1000),
        }
    ),
    keyed=Launch(
        variables={
            "ANTHROPIC_BASE_URL": "$root",
            "ANTHROPIC_API_KEY": "$key",
            "ANTHROPIC_MODEL": "$model",
        }
    ),
    mode="default",
    session={
        "claudeCode": {
            "options": {
                "settingSources": [],  # A tree's settings could approve in the person's place.
                "strictMcpConfig": True,
                "promptSuggestions": False,
                "disallowedTools": ["WebFetch", "WebSearch", "EnterPlanMode", "EnterWorktree"],
            }
        }
    },
    login=("--cli", "auth", "login", "--claudeai"),
    login_files=(".credentials.json",),
    hosts=("api.anthropic.com", "platform.claude.com", "console.anthropic.com"),
    litter=(".claude",),
)
CODEX = Program(
    "codex",
    "Codex",
    "codex-acp",
    "npm install -g @agentclientprotocol/codex-acp@2.13.0",
    wire="responses",
    home_variable="CODEX_HOME",
    always=Launch(variables={"NO_BROWSER": "1"}),
    keyed=Launch((), {"HANDRAIL_PLACEHOLDER": "$key"}, {"config.toml": _CODEX + _CODEX_KEYED}),
    logged_in=Launch(files={"config.toml": _CODEX}),
    mode="read-only",
    free_mode="agent-full-access",
    login=("cli", "login", "--device-auth"),
    login_files=("auth.json",),
    hosts=("chatgpt.com", "auth.openai.com", "api.openai.com"),
    litter=(".codex", ".agents"),
)
GEMINI = Program(
    "gemini",
    "Gemini CLI",
    "gemini",
    "npm install -g @google/gemini-cli@0.72.0",
    wire="gemini",
    home_variable="GEMINI_CLI_HOME",
    always=Launch(("--acp",), {"GEMINI_CLI_TRUST_WORKSPACE": "true", "NO_BROWSER": "true"}),
    keyed=Launch(
        ("-m", "$model"),
        {"GOOGLE_GEMINI_BASE_URL": "$root", "GEMINI_API_KEY": "$key"},
        _gemini_settings("gemini-api-key"),
    ),
    logged_in=Launch(files=_gemini_settings("oauth-personal")),
    mode="default",
    forgets=True,
    login_files=(".gemini/oauth_creds.json", ".gemini/google_accounts.json"),
    hosts=("cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"),
    litter=(".gemini",),
)
OPENCODE = Program(
    "opencode",
    "opencode",
    "opencode",
    "npm install -g opencode-ai@1.19.5",
    wire="chat",
    home_variable="XDG_DATA_HOME",
    always=Launch(
        ("acp",),
        {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        },
    ),
    keyed=Launch(
        variables=_opencode_config(
            model="handrail/$model",
            enabled_providers=["handrail"],
            provider={
                "handrail": {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": "$url", "apiKey": "$key"},
                    "models": {"$model": {}},
                }
            },
        )
    ),
    logged_in=Launch(variables=_opencode_config()),
    mode="build",
    login=("auth", "login"),
    login_files=("opencode/auth.json",),
    hosts=("opencode.ai",),
    providers={
        "anthropic": CLAUDE.hosts,
        "openai": CODEX.hosts,
        "github-copilot": ("api.githubcopilot.com", "api.github.com"),
        "google": ("generativelanguage.googleapis.com",),
        "openrouter": ("openrouter.ai",),
    },
    litter=(".opencode",),
)
QWEN = Program(
    "qwen",
    "Qwen Code",
    "qwen",
    "npm install -g @qwen-code/qwen-code@0.24.4",
    wire="chat",
    home_variable="QWEN_HOME",
    always=Launch(("--acp",), {"NO_BROWSER": "true"}),
    keyed=Launch(
        ("--auth-type", "openai"),
        {"OPENAI_BASE_URL": "$url", "OPENAI_API_KEY": "$key", "OPENAI_MODEL": "$model"},
        {"settings.json": json.dumps(_QWEN_SETTINGS)},
    ),
    mode="default",
    login_files=("settings.json",),
    renews=False,
    hosts=("coding.dashscope.aliyuncs.com", "coding-intl.dashscope.aliyuncs.com"),
    litter=(".qwen",),
)
VIBE = Program(
    "vibe",
    "Mistral Vibe",
    "vibe-acp",
    "uv tool install mistral-vibe==3.0.2",
    wire="chat",
    home_variable="VIBE_HOME",
    keyed=Launch((), {"HANDRAIL_PLACEHOLDER": "$key"}, {"config.toml": _VIBE_KEYED}),
    mode="ask",
    login=("--setup",),
    login_files=(".env",),
    renews=False,
    hosts=("api.mistral.ai",),
    litter=(".vibe",),
)
KNOWN = {each.name: each for each in (CLAUDE, CODEX, GEMINI, OPENCODE, QWEN, VIBE)}


def programs(settings: Settings) -> dict[str, Program]:
    return KNOWN | {name: _described(name, given) for name, given in settings.acp.items()}


def find_program(settings: Settings, name: str) -> Program:
    if not (program := (known := programs(settings)).get(name)):
        hint = did_you_mean(name, [*known, OWN]) or f"Use one of: {', '.join(known)}."
        raise Misconfigured(f'There is no agent "{headline(name, 40)}". {hint}')
    return program


def _described(name: str, given: AcpAgent) -> Program:
    """A known agent with the person's changes, or one that is all theirs."""
    base = KNOWN.get(name) or Program(name, name, "")
    always = Launch(base.always.args + given.args, {**base.always.variables, **given.env})
    return replace(
        base,
        command=given.command or base.command,
        always=always,
        wire=given.wire or base.wire,
        mode=given.mode or base.mode,
        free_mode="" if given.mode else base.free_mode,
        login=given.login or base.login,
        login_files=given.login_files or base.login_files,
        hosts=base.hosts + given.hosts,
        model=given.model,
        stall_minutes=given.stall_minutes,
    )
