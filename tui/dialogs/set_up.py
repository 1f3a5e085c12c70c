"""The set-up screen: an endpoint and a model, tried before they are saved."""

from functools import partial

from handrail.core.base.errors import Refused
from handrail.core.base.workspace import config_home
from handrail.tui.dialogs.dialog import Finder, Option
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.dialogs.opener import Opener
from handrail.tui.terminal.keys import key_for

DEFAULT_URL = "https://api.openai.com/v1"


def set_up_form(screen: Opener) -> Form:
    session, endpoint = screen.session, screen.session.settings.endpoint

    async def save(values: dict[str, str]) -> None:
        url = values["url"] or DEFAULT_URL
        # A key that is left out stays, but never goes to another address.
        kept = endpoint.key if url == (endpoint.url or DEFAULT_URL) else ""
        if not values["model"]:
            if not (names := await session.models_at(url, values["key"] or kept)):
                raise Refused("It lists no models. Name a model, as the endpoint calls it.")
            options = [Option(name, partial(save, values | {"model": name})) for name in names]
            screen.app.call_later(screen.app.push_screen, Finder("Choose a model", options))
            return
        await session.set_up(url, values["key"] or kept, values["model"])
        screen.header.announce("model", None)
        if (session.settings.endpoint.url, session.settings.model) != (url, values["model"]):
            stronger = "A variable, .env or handrail.toml names another endpoint or model"
            screen.app.notify(
                f"{stronger}, and wins. Unset it to use this one.", severity="warning"
            )
        new = key_for(screen.header, "new")
        screen.app.notify(f"It works, and is saved in {config_home()}. {new} makes a card.")

    key_hint = "empty keeps the one that is set" if endpoint.key else "a local server needs none"
    fields = [
        Field(
            "url", "URL", endpoint.url, hint="empty for OpenAI; Ollama is http://localhost:11434/v1"
        ),
        Field("key", "Key", secret=True, hint=key_hint),
        Field("model", "Model", session.settings.model, hint="empty to choose from its list"),
    ]
    return Form(
        "Set up a model",
        fields,
        save,
        text="Any endpoint that speaks OpenAI's or Anthropic's API will do.",
        hint="They are tested, then saved for you alone. No key? Try `handrail demo`.",
        working="Trying the endpoint…",
    )
