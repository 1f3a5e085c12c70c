import json
import stat

import pytest

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError
from handrail.core.base.redaction import MASK, redact
from handrail.core.settings.load import (
    LiveSettings,
    card_settings,
    kept,
    load_settings,
    overridden,
    read_settings,
    reconnected,
    save_user_settings,
)
from handrail.core.settings.schema import ROLES, Criterion, Endpoint, McpServer, Settings

HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def trusted(workspace, flags=None):
    trust.grant(workspace, trust.subjects(workspace))
    return load_settings(workspace, flags)


def test_with_nothing_written_the_defaults_hold(workspace, put):
    assert load_settings(workspace) == Settings()


def test_each_source_beats_the_ones_below_it(workspace, put):
    def rounds(flags=None):
        return load_settings(workspace, flags).build.rounds

    put(user="[build]\nrounds = 1\nthreshold = 9")
    assert rounds() == 1
    put(toml="[build]\nrounds = 2")
    assert rounds() == 2
    put(dotenv="MAX_HARNESS_ROUNDS=3")
    assert rounds() == 3
    put(MAX_HARNESS_ROUNDS="4")
    assert rounds() == 4
    assert rounds({"build": {"rounds": "6"}}) == 6
    assert load_settings(workspace).build.threshold == 9


def test_every_public_variable_reaches_its_setting(workspace, put):
    put(
        OPENAI_API_KEY="sk-variables-1",
        OPENAI_BASE_URL=HERE,
        HARNESS_MODEL="old-name",
        HARNESS_WORKSPACE="out",
        PASS_THRESHOLD="8.5",
        MAX_AGENT_ITERATIONS="9",
        COMPRESS_THRESHOLD="1000",
        RESET_THRESHOLD="2000",
        **{f"HANDRAIL_MODEL_{role.upper()}": f"for-{role}" for role in ROLES},
    )
    found = load_settings(workspace)
    assert (found.endpoint.url, found.endpoint.key) == (HERE, "sk-variables-1")
    assert (found.model, found.builds_folder, found.build.threshold) == ("old-name", "out", 8.5)
    assert (found.max_iterations, found.compress_threshold, found.reset_threshold) == (
        9,
        1000,
        2000,
    )
    assert found.models == {role: f"for-{role}" for role in ROLES}
    put(HANDRAIL_MODEL="new-name", MAX_AGENT_ITERATIONS="")
    found = load_settings(workspace)
    assert (found.model, found.max_iterations) == ("new-name", 60)


DOTENV = "HANDRAIL_MODEL=é\nCOMPRESS_THRESHOLD=9000\nPASS_THRESHOLD=7.5\n"


@pytest.mark.parametrize(
    "source",
    [
        {"toml": 'Model = " é "\ncompress-threshold = "9,000"\n[Build]\nTHRESHOLD = "7,5"'},
        {"dotenv": "export HANDRAIL_MODEL='é' # x\nCOMPRESS_THRESHOLD = 9_000\nPASS_THRESHOLD=7,5"},
        {"dotenv": f"this line is the project's own\nDATABASE_URL=x\n{DOTENV}"},
    ],
)
def test_a_value_reads_the_same_however_it_was_typed(workspace, put, source):
    put(**source)
    found = load_settings(workspace)
    assert (found.model, found.compress_threshold, found.build.threshold) == ("é", 9000, 7.5)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"toml": 'modle = "x"'}, "handrail.toml: modle is not a setting. Did you mean model?"),
        ({"toml": "rounds = 2"}, "rounds is not a setting. Did you mean rounds under [build]?"),
        ({"toml": '[build]\nmodel = "x"'}, "model belongs at the top of the file"),
        ({"toml": "[build]\ntreshold = 2"}, "build.treshold is not a setting. Did you mean thre"),
        ({"toml": "[build]\nthreshold = 70"}, 'cannot be "70". Use a number from 0 to 10.'),
        ({"toml": "[build]\nthreshold = nan"}, "Use a number from 0 to 10."),
        ({"toml": "[build]\nrounds = 2.5"}, "Use a whole number of 1 or more."),
        ({"toml": "[build]\nrounds = true"}, "Use a whole number of 1 or more."),
        ({"toml": '[build]\nplanner = "perhaps"'}, "Use true or false."),
        ({"toml": "build = 3"}, "build must be a table."),
        ({"toml": 'approvals = "nevr"'}, "Did you mean never?"),
        (
            {"toml": '[models]\nbulder = "x"'},
            "models.bulder is not a setting. Did you mean builder",
        ),
        ({"toml": "[sandbox]\nports = [70000]"}, "sandbox.ports cannot be"),
        ({"toml": "[endpoint.parameters]\nday = 2020-01-01"}, "cannot be sent as JSON"),
        ({"toml": "model = gpt"}, "handrail.toml is not valid TOML: Invalid value (at line 1"),
        ({"user": '[endpoint]\nurl = "localhost:11434"'}, "config.toml: endpoint.url is not a URL"),
        ({"dotenv": "PASS_THRESHOLD=high"}, '.env: PASS_THRESHOLD cannot be "high"'),
        ({"dotenv": 'A=1\n\nOPENAI_API_KEY="open'}, ".env: line 3 cannot be read"),
        ({"dotenv": "HANDRAIL_MODEL: x"}, "Write it as HANDRAIL_MODEL=value."),
        ({"OPENAI_API_KEY": "sk-…abc"}, "OPENAI_API_KEY holds a character that no key has"),
        ({"HANDRAIL_MODEL_BULDER": "x"}, "names no role. Did you mean builder?"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file_and_its_fix(workspace, put, source, said):
    put(**source)
    with pytest.raises(HandrailError) as raised:
        load_settings(workspace)
    assert said in str(raised.value)


def test_a_virtual_environment_named_dot_env_is_no_settings_file(workspace, put):
    (workspace.root / ".env").mkdir()
    assert load_settings(workspace) == Settings()


def test_tables_of_the_persons_own_naming_keep_their_names(workspace, put):
    put(
        toml='[build.rubric."Design Quality"]\nweight = 2\n[build.rubric.Speed]\n'
        '[endpoint.parameters]\nreasoning = { Effort = "high" }\n[project]\nchecks = "make test"'
    )
    found = trusted(workspace)
    assert found.build.rubric == {"Design Quality": Criterion(weight=2), "Speed": Criterion()}
    assert found.endpoint.parameters == {"reasoning": {"Effort": "high"}}
    assert found.project.checks == ("make test",)


def test_mcp_json_is_read_as_other_tools_write_it(workspace, put):
    server = {"type": "stdio", "command": "srv", "args": ["${DIR:-.}"], "env": {"TOKEN": "${T}"}}
    servers = {"git": server, "off": {"command": "x", "disabled": True}}
    put(mcp=json.dumps({"mcpServers": servers}), T="token-of-mcp")
    assert trusted(workspace).mcp == {"git": McpServer("srv", (".",), {"TOKEN": "token-of-mcp"})}
    assert redact("token-of-mcp") == MASK


@pytest.mark.parametrize("text", ["{", "[]", '{"mcpServers": {"a": {"command": []}, "b": 3}}'])
def test_a_broken_mcp_json_is_reported_and_stops_nothing(workspace, put, text):
    put(mcp=text, HANDRAIL_MODEL="m")
    reading = read_settings(workspace)
    assert reading.settings.model == "m"
    assert ".mcp.json" in reading.problem


PAIR = f'[endpoint]\nurl = "{HERE}"\nkey = "sk-for-here"'


@pytest.mark.parametrize(
    ("sources", "url", "key"),
    [
        ({"user": PAIR, "OPENAI_BASE_URL": THERE}, THERE, ""),
        ({"user": PAIR, "OPENAI_BASE_URL": f"{HERE}/"}, f"{HERE}/", "sk-for-here"),
        ({"user": PAIR, "OPENAI_API_KEY": "sk-of-openai"}, HERE, "sk-for-here"),
        ({"user": PAIR, "OPENAI_BASE_URL": HERE, "OPENAI_API_KEY": "sk-newer"}, HERE, "sk-newer"),
        ({"user": f'[endpoint]\nurl = "{HERE}"', "OPENAI_API_KEY": "sk-lone"}, HERE, "sk-lone"),
        ({"user": PAIR.replace("sk-for-here", ""), "OPENAI_API_KEY": "sk-lone"}, HERE, ""),
        ({"user": PAIR.replace("key", "key_env"), "sk-for-here": "sk-named"}, HERE, "sk-named"),
    ],
)
def test_a_key_goes_only_to_the_url_it_was_written_for(workspace, put, sources, url, key):
    put(**sources)
    endpoint = load_settings(workspace).endpoint
    assert (endpoint.url, endpoint.key) == (url, key)


def test_the_name_of_a_keys_variable_does_not_follow_another_url(workspace, put):
    put(user=f'[endpoint]\nurl = "{HERE}"\nkey_env = "MINE"', MINE="sk-mine", OPENAI_BASE_URL=THERE)
    assert load_settings(workspace).endpoint == Endpoint(THERE)


SECRETIVE = f"""
model = "m"
endpoint = {{ url = "http://ada:pass-in-a-url@127.0.0.1:1/v1", key = "sk-default-key" }}
endpoints.other = {{ url = "{THERE}", key = "sk-other-key" }}
channels.team = "json://127.0.0.1:3/token-of-a-channel"
mcp.docs = {{ command = "x", env = {{ API_TOKEN = "token-of-a-server", MODE = "production" }} }}
"""


def test_no_secret_is_kept_by_a_card_or_stored(workspace, put):
    put(user=SECRETIVE, dotenv="OTHER_API_KEY=key-of-the-project\nDB_PASSWORD=postgres")
    settings = load_settings(workspace)
    secrets = ["pass-in-a-url", "sk-default-key", "sk-other-key", "token-of-a-server"]
    secrets += ["key-of-the-project", settings.channels["team"]]
    assert [each for each in secrets if each in json.dumps(kept(settings))] == []
    assert redact(secrets) == [MASK] * len(secrets)
    assert redact("postgres in production") == "postgres in production"
    assert card_settings(json.loads(json.dumps(kept(settings))), settings) == settings


def test_a_card_keeps_its_settings_and_takes_no_key_of_another_url(workspace, put):
    put(user=f'model = "old"\n{PAIR}\n[build]\nrounds = 2')
    card = kept(load_settings(workspace))
    put(user=f'model = "new"\n[endpoint]\nurl = "{THERE}"\nkey = "sk-for-there"')
    present = load_settings(workspace)
    own = card_settings(card, present)
    assert (own.model, own.endpoint, own.build.rounds) == ("old", Endpoint(HERE), 2)

    own = card_settings(reconnected(card, present), present)
    assert (own.model, own.endpoint, own.build.rounds) == ("new", present.endpoint, 2)

    own = card_settings(
        overridden(card, {"approvals": "never", "build": {"threshold": 1}}), present
    )
    assert (own.approvals, own.build.threshold, own.build.rounds) == ("never", 1, 2)


def test_a_card_from_before_the_set_up_or_another_version_still_gets_settings(workspace, put):
    card = kept(load_settings(workspace)) | {"gone": 1, "build": {"rounds": 2, "gone": 1}}
    put(user=f'model = "m"\n{PAIR}')
    present = load_settings(workspace)
    own = card_settings(card, present)
    assert (own.model, own.endpoint, own.build.rounds) == ("m", present.endpoint, 2)
    assert card_settings({}, present) == present


def test_an_edit_applies_live_and_a_bad_one_changes_nothing(workspace, put):
    live = LiveSettings(workspace, lambda: read_settings(workspace))
    assert live.read() is live.read()
    (workspace.root / ".ENV").write_text("HANDRAIL_MODEL=m")
    assert live.read().settings.model == "m"
    put(toml="[board]\nmax_running = 7")
    assert live.read().settings.board.max_running == 7
    put(toml="[board]\nmax_running = ")
    assert live.read().settings.board.max_running == 7
    assert "handrail.toml is not valid TOML" in live.read().problem
    put(toml="[sandbox]\nports = [5432]")
    assert (live.read().problem, live.read().settings.sandbox.ports) == ("", ())
    trust.grant(workspace, trust.subjects(workspace))
    assert live.read().settings.sandbox.ports == (5432,)


def test_saved_settings_are_for_the_user_alone_and_keep_their_comments(workspace, put):
    put(user="# mine\n[build]\nrounds = 2  # enough\n")
    path = save_user_settings({"endpoint": {"url": HERE, "key": "sk-saved-key"}, "model": "m"})
    found = load_settings(workspace)
    assert (found.model, found.endpoint.key, found.build.rounds) == ("m", "sk-saved-key", 2)
    assert "rounds = 2  # enough" in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_saving_changes_a_key_where_it_stands_however_that_was_typed(workspace, put):
    put(user="[Build]\nRounds\u00a0= 2\n")
    assert save_user_settings({"build": {"rounds": 3}}).read_text() == "[Build]\nRounds = 3\n"
