"""Where a card stands for someone with no screen: its exit code, its account and the next step."""

import time

from handrail.core.base.text import headline, visible
from handrail.core.board.commands import pending_merge
from handrail.core.board.commit_messages import message_for
from handrail.core.board.doubts import doubts_of, open_doubts
from handrail.core.board.evidence import current_round, grounds, score_text
from handrail.core.board.pull_requests import in_words, pull_request_of
from handrail.core.diagnostics.diagnose import diagnose
from handrail.core.journal.events import Notice
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import (
    ENDED,
    SUCCEEDED,
    WHOLE_PRODUCT,
    Approval,
    Card,
    Doubt,
    Hold,
    Outcome,
    Round,
    RunEnd,
    Status,
)
from handrail.core.journal.state import COMMIT_MESSAGE, IGNORED, RESULT
from handrail.core.settings.load import card_settings, same_url
from handrail.tui.cli.exits import Exit
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import table
from handrail.tui.cli.shapes import documents
from handrail.tui.render import words

PREVIEW_LINES = 20


def goes_on(journal: Reader, card: Card) -> bool:
    """Whether an engine can take the card further with no person's help."""
    if card.hold is Hold.PARENTS:
        return any(goes_on(journal, parent) for parent in journal.parents(card.id))
    if card.hold is Hold.APPROVAL:
        return any(approval.deadline for approval in journal.open_approvals(card.id))
    return card.status in (Status.READY, Status.RUNNING)


def exit_code(journal: Reader, card: Card) -> Exit:
    if card.status not in ENDED:
        return Exit.USAGE if _set_up_wrongly(journal, card) else Exit.WAITING
    if card.outcome in SUCCEEDED and open_doubts(journal, card.id):
        return Exit.WAITING if card.status is Status.REVIEW else Exit.FAILED
    enough = card.outcome is Outcome.FINISHED and card.kind in ("ask", "task", "hand", "init")
    return Exit.PASSED if enough or card.outcome is Outcome.PASSED else Exit.FAILED


def _set_up_wrongly(journal: Reader, card: Card) -> bool:
    if card.hold not in (Hold.FAILURES, Hold.PERSON) or not (runs := journal.runs(card.id)):
        return False
    return runs[-1].outcome is RunEnd.SPAWN_FAILED or any(
        notice.run == runs[-1].id and notice.fact.cause == "endpoint"
        for notice in journal.events(card.id, kinds=[Notice], last=5)
    )


def print_account(call: Invocation, card: Card, *, resumable: bool = True) -> None:
    """The verdict, the evidence, the paths and what to do next."""
    journal, verdict = call.journal, words.verdict(card)
    call.say(f"{verdict.mark} {card.id} {verdict.text}", verdict.tone)
    current = current_round(journal, card.id)
    if card.outcome is Outcome.PASSED and current and current.proof:
        call.say(_indented(grounds(current)), "quiet")
    if card.summary:
        call.say(_indented(card.summary))
    if rounds := journal.rounds(card.id):
        call.say()
        _print_rounds(call, rounds, current)
    for doubt in doubts_of(journal, card.id):
        call.say()
        _print_doubt(call, card.id, doubt)
    for approval in journal.open_approvals(card.id):
        call.say()
        print_approval(call, approval)
    for found in diagnose(journal, card, call.settings, time.time()):
        call.say(f"\n  ! {found.severity}: {found.title}", "warn")
    steps = _next_steps(call, card) if resumable else []
    to_do = [("" if number else "next", step) for number, step in enumerate(steps)]
    if facts := _facts(call, card) + to_do:
        call.say("\n" + _indented(table(facts)))


def _print_rounds(call: Invocation, rounds: list[Round], current: Round | None) -> None:
    for result in rounds:
        score = "" if result.score is None else f"score {score_text(result.score)}  "
        checks = f"checks {held}" if (held := words.held_of(result)) else "no checks"
        kept = "  (in the tree)" if result == current != rounds[-1] else ""
        goal = f"  milestone {result.milestone}" if result.aim else ""
        goal = "  whole product" if result.milestone == WHOLE_PRODUCT else goal
        call.say(f"  round {result.number}  {score}{checks}  {result.commit[:7]}{goal}{kept}")
        for line in map(words.check, result.checks if result == current else ()):
            call.say(f"    {line.mark} {line.text}", line.tone)


def _print_doubt(call: Invocation, card: str, doubt: Doubt) -> None:
    if doubt.accepted_by:
        why = doubt.accepted_for and f": {doubt.accepted_for}"
        call.say(f"  - {doubt.kind}: {doubt.title}", "quiet")
        call.say(_indented(_indented(f"accepted by {doubt.accepted_by}{why}")), "quiet")
        return
    call.say(f"  ! doubt, {doubt.kind}: {doubt.title}", "warn")
    _print_preview(call, doubt.detail, True, call.command("show", card, "-v"))
    if doubt.reason:
        call.say(_indented(_indented(f"The agent says: {doubt.reason}")))


def _print_preview(call: Invocation, text: str, is_diff: bool, more: str) -> None:
    lines = visible(text).splitlines()
    shown = lines if call.args.verbose else lines[:PREVIEW_LINES]
    for line in shown:
        change = {"+": "good", "-": "bad"}.get(line[:1]) if is_diff else None
        call.say(f"    {line}", change or "quiet")
    if len(shown) < len(lines):
        call.say(f"    … {len(lines) - len(shown):,} more lines; {more} shows them", "quiet")


def print_approval(call: Invocation, approval: Approval) -> None:
    question, deadline = approval.question, approval.deadline
    timer = f"  approves itself in {words.countdown(deadline - time.time())}" if deadline else ""
    action = (
        f"{question.action}, with the network" if question.kind == "network" else question.action
    )
    call.say(f"! {approval.id}  {approval.card}  {action}{timer}", "warn")
    # Not stripped as output is: what is approved must be seen exactly.
    call.say(_indented(visible(question.description)))
    for number, choice in enumerate(question.choices, 1):
        call.say(f"    {number}  {visible(choice)}")
    if question.kind == "plan":  # None of it may go unseen.
        call.say(_indented(_indented(visible(question.preview))))
    else:
        more = call.command("approvals", "-v")
        _print_preview(call, question.preview, question.syntax == "diff", more)
    if question.rule:
        call.say(f"  --for-card or --always would allow: {rule_line(question.rule)}", "quiet")


def rule_line(pattern: str) -> str:
    return visible(pattern).replace("\n", "  and  ")


def how_to_answer(call: Invocation, approval: Approval) -> str:
    answer = ("-m", "ANSWER") if approval.question.kind == "question" else ()
    approve = call.command("approve", approval.id, *answer)
    why = ("-m", "what to change") if approval.question.kind == "plan" else ()
    return f"{approve}  or  {call.command('reject', approval.id, *why)}"


def _facts(call: Invocation, card: Card) -> list[tuple[str, str]]:
    facts = [("work", str(card.workdir))] if card.workdir else []
    if files := call.journal.state(card.id, RESULT).get("files"):
        facts.append(("files", ", ".join(files)))
    if card.branch and card.status is Status.REVIEW:
        facts.append(("branch", card.branch))
        if call.journal.state(card.id, COMMIT_MESSAGE):
            facts.append(("message", headline(message_for(call.journal, card), 100)))
    if (request := pull_request_of(call.journal, card.id)) and request.url:
        facts.append(("request", f"{request.url}  {in_words(request, card)}"))
    if ignored := call.journal.state(card.id, IGNORED):
        facts.append(("ignored", f"{', '.join(ignored)}  (not merged, and kept aside)"))
    for name, path in documents(card).items():
        if path and call.journal.document(card.id, name):
            facts.append((name, path))
    if (spent := call.journal.usage(card.id)).steps:
        facts.append(("spent", f"{words.usage(spent)} · {words.duration(spent.seconds)}"))
    return facts


def _next_steps(call: Invocation, card: Card) -> list[str]:
    command = call.command
    then_run = [f"then {command('run')}"]
    if asked := call.journal.open_approvals(card.id):
        return [*(how_to_answer(call, approval) for approval in asked), *then_run]
    if pending_merge(call.journal, card.id):
        return [f"{command('run')}  (a merge is waiting)", f"or {command('cancel', card.id)}"]
    if card.hold is Hold.PARENTS:
        return [f"{command('show', parent.id)}" for parent in call.journal.parents(card.id)]
    if card.hold in (Hold.FAILURES, Hold.PERSON) and _endpoint_moved(call, card):
        return [f"{command('retry', card.id, '--reconnect')}  (its endpoint is not today's)"]
    if _set_up_wrongly(call.journal, card):
        fix = f"correct what {command('doctor')} finds"
        return [fix, f"then {command('retry', card.id, '--reconnect', '--wait')}"]
    if card.status in (Status.BLOCKED, Status.BACKLOG):
        return [command("resume", card.id), *then_run]
    if card.kind == "ask" and card.status in ENDED:
        more = command("ask", "--continue", card.id, "your next question")
        return [more, f"or {command('task', '--from', card.id)}"]
    if card.status is not Status.REVIEW:
        return []
    if card.outcome in SUCCEEDED and open_doubts(call.journal, card.id):
        back = command("reject", card.id, "-m", "what to put right", "--wait")
        return [command("accept", card.id), f"or {back}"]
    if (request := pull_request_of(call.journal, card.id)) and request.state == "open":
        flag = [] if card.generation != request.generation else ["--status"]
        return [command("pr", card.id, *(["--address"] if request.unread else flag))]
    if card.outcome in SUCCEEDED and card.params.get("issue"):
        return [command("pr", card.id), f"or {command('merge', card.id)}"]
    if card.outcome in SUCCEEDED:
        return [command("merge", card.id)]
    return [command("retry", card.id, "-m", "what to do differently", "--wait")]


def _endpoint_moved(call: Invocation, card: Card) -> bool:
    own = card_settings(call.journal.card_settings(card.id), call.settings)
    return not same_url(own.endpoint.url, call.settings.endpoint.url)


def _indented(text: str) -> str:
    return "\n".join(f"  {line}".rstrip() for line in text.strip("\n").split("\n"))
