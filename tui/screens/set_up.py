"""The set-up screen: an endpoint and a model, tried before they are saved."""

from handrail.core.errors import Refused
from handrail.core.workspace import config_home
from handrail.tui.keys import key_for
from handrail.tui.screens.form import Field, Form
from handrail.tui.screens.layout import Layout

DEFAULT_URL = "https://api.openai.com/v1"


def set_up_form(screen: Layout) -> Form:
    session, endpoint = screen.session, screen.session.settings.endpoint

    async def save(values: dict[str, str]) -> None:
        url = values["url"] or DEFAULT_URL
        if not values["model"]:
            raise Refused("Name a model, as the endpoint calls it.")
        # A key that is left out stays, but never goes to another address.
        kept = endpoint.key if url == (endpoint.url or DEFAULT_URL) else ""
        await session.set_up(url, values["key"] or kept, values["model"])
        screen.header.announce("model", None)
        if (session.settings.endpoint.url, session.settings.model) != (url, values["model"]):
            stronger = "A variable, .env or handrail.toml names another endpoint or model"
            screen.notify(f"{stronger}, and wins. Unset it to use this one.", severity="warning")
        screen.notify(
            f"It works, and is saved in {config_home()}. {key_for(screen, 'new')} makes a card."
        )

    key_hint = "empty keeps the one that is set" if endpoint.key else "a local server needs none"
    fields = [
        Field(
            "url", "URL", endpoint.url, hint="empty for OpenAI; Ollama is http://localhost:11434/v1"
        ),
        Field("key", "Key", secret=True, hint=key_hint),
        Field("model", "Model", session.settings.model, hint="as the endpoint names it"),
    ]
    return Form(
        "Set up a model",
        fields,
        save,
        text="Any endpoint that speaks OpenAI's or Anthropic's API will do.",
        hint="They are tested, then saved for you alone. No key? Try `handrail demo`.",
        working="Trying the endpoint…",
    )
