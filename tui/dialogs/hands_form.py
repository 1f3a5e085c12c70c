"""The form for a Hand's schedule, channels and settings."""

from handrail.core.base.text import plain
from handrail.hands import choices
from handrail.hands.catalog import Entry
from handrail.hands.hand import Setting
from handrail.hands.schedule import LOCAL
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.runtime.session import Session

_SETTING = "setting:"


def settings_form(session: Session, entry: Entry) -> Form:
    hand = choices.configured(session.journal, entry)
    schedule, known = hand.schedule, ", ".join(session.settings.channels)
    fields = [_field(each) for each in hand.settings if not each.variable]
    fields += [
        Field(
            "schedule",
            "Schedule",
            schedule.rule if schedule else "",
            hint="cron, 09:30 or every 15m; empty for none",
        ),
        Field("timezone", "Time zone", schedule.timezone if schedule else LOCAL),
        Field(
            "channels",
            "Channels",
            ", ".join(hand.output.channels),
            hint=f"any of {known}" if known else "none is set up under [channels]",
        ),
    ]

    def save(typed: dict[str, str]) -> None:
        # A line cannot show every value exactly, so one that was left alone is not read back.
        changed = {f.name: typed[f.name] for f in fields if typed[f.name] != f.value.strip()}
        others = {name: changed.pop(name, None) for name in ("schedule", "timezone", "channels")}
        values = {name.removeprefix(_SETTING): text for name, text in changed.items()}
        session.journal.transact(choices.choose, session.actor, entry, values, **others)

    secrets = ", ".join(each.variable for each in hand.settings if each.variable)
    hint = f"Secrets come from the environment: {secrets}." if secrets else ""
    return Form(f"Settings of {hand.name}", fields, save, hint=hint)


def _field(setting: Setting) -> Field:
    hint = setting.description
    if setting.options or isinstance(setting.value, bool):
        hint = " | ".join(setting.options or ("true", "false"))
    value = plain(choices.as_text(setting.value)).replace("\n", " ")
    return Field(f"{_SETTING}{setting.key}", setting.label, value, hint=hint)
