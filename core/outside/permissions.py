"""What an outside agent asks leave for, decided as the same call of handrail's own would be."""

import json

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.engine.job import Job
from handrail.core.journal.records import Question
from handrail.core.outside.activity import WRITES, Activity
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.tools.files import ANY_FILE
from handrail.core.tools.policy import Permission, permit, permit_action


async def decide(job: Job, sandbox: Sandbox, key: str, activity: Activity) -> Permission:
    if activity.kind == "execute":
        return await _command(job, sandbox, key, activity.command)
    if activity.kind == "fetch":
        return _no("Your own tools cannot reach the web. Use handrail's web_fetch, if you have it.")
    if activity.kind == "switch_mode":
        return _no("Stay in this mode, and go on with the work.")
    call, paths = activity.call(), activity.paths
    if activity.kind not in WRITES:
        given = json.dumps(activity.given, indent=1, ensure_ascii=False)
        question = Question("tool", call["name"], activity.title, given, "json")
        return await permit_action(job, key, question, outside=not sandbox.confined)
    if not sandbox.reach.writable:
        return _no("The files here are read-only. Put what you made in your reply.")
    inside = sandbox.confined or (bool(paths) and all(_is_own(sandbox, each) for each in paths))
    shown, rule = ", ".join(paths) or activity.title, ANY_FILE if inside else None
    question = Question("tool", call["name"], shown, activity.change().text, "diff", rule=rule)
    return await permit_action(job, key, question, outside=not inside)


def answer(options: list[Json], *, allowed: bool) -> Json:
    """Never for always, or the agent would stop asking. Saved rules are handrail's to keep."""
    kinds = ("allow_once",) if allowed else ("reject_once", "reject_always")
    for kind in kinds:
        for option in options:
            if option.get("kind") == kind:
                return {"outcome": {"outcome": "selected", "optionId": option.get("optionId")}}
    return {"outcome": {"outcome": "cancelled"}}


async def _command(job: Job, sandbox: Sandbox, key: str, command: str) -> Permission:
    try:
        permission = await permit(job, sandbox, key, "run_bash", command)
    except Refused as refusal:
        return _no(str(refusal))
    for prepare in job.before_command if permission.allowed else ():
        await prepare(permission.command)
    return permission


def _is_own(sandbox: Sandbox, path: str) -> bool:
    try:
        sandbox.reach.target(path)
    except Refused:
        return False
    return True


def _no(reason: str) -> Permission:
    return Permission(False, "", reason)
