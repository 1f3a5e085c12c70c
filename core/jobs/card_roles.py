"""Whose models a card will call, so that their endpoints can be checked before it starts."""

from handrail.core.base.record import Json
from handrail.core.settings.schema import Settings


def roles_of(kind: str, settings: Settings, params: Json) -> list[str]:
    if kind == "build":
        planning = ["planner"] if settings.build.planner and not params.get("spec") else []
        agreeing = ["proposer", "reviewer"] if settings.build.contract else []
        return [*planning, *agreeing, "builder", "evaluator"]
    if kind == "task":
        return ["worker", "reviewer"] if params.get("review") else ["worker"]
    return {"ask": ["worker"], "package": ["packager"], "init": []}.get(kind, ["hand"])
