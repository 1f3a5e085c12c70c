"""`ask_human`: a question that waits in the approvals pane, or that the agent must decide."""

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, parameters
from handrail.core.base.text import clip, headline
from handrail.core.engine.job import Job
from handrail.core.journal.records import Question

QUESTION_LIMIT = 8_000
MOST_CHOICES = 9


async def _ask(call: Call) -> ToolResult:
    question = call.arguments["question"].strip()
    if not question:
        return ToolResult("The question is empty.", ok=False)
    offered = (" ".join(each.split()) for each in call.arguments.get("choices") or ())
    choices = [*dict.fromkeys(headline(each, 300) for each in offered if each)][:MOST_CHOICES]
    asked = Question("question", call.name, clip(question, QUESTION_LIMIT), choices=choices)
    approval = await call.job.ask(call.key, asked)
    if approval.approved:
        answer = approval.answer or ("Choose for me." if choices else "Yes.")
        return ToolResult(f"The person answers: {answer}", summary=headline(answer, 60))
    reason = approval.answer or "They gave no reason. Use your own judgement, and do not ask again."
    return ToolResult(f"The person says no. {reason}", summary="declined")


# Asking is all that it does. As `authorise`, that is never cut short; after it, nothing runs.
ASK_HUMAN = Tool(
    "ask_human",
    "Ask the person and wait. Only for what you can neither find out nor sensibly decide.",
    parameters(
        {"question": argument("string")},
        {"choices": argument("array", "short answers, best first") | {"items": argument("string")}},
    ),
    run=_ask,
    authorise=_ask,
)


async def _decide(call: Call) -> ToolResult:
    question = clip(call.arguments["question"].strip(), QUESTION_LIMIT)
    if not question:
        return ToolResult("The question is empty.", ok=False)
    if decided := (call.arguments.get("decision") or "").strip():
        await call.job.decided_alone(call.key, "question", question, decided)
        return ToolResult(
            "Noted for the person. Go on as you decided.", summary=headline(decided, 60)
        )
    text = (
        "The card is unattended, so nobody will answer. Decide it yourself. Begin your next reply "
        "with what you decided and why, which is noted for the person, and go on with the work."
    )
    return ToolResult(text, summary="left to the agent", undecided=question)


_DECIDE_ALONE = Tool(
    ASK_HUMAN.name,
    "Nobody can answer: the card is unattended. Where you would have asked, decide, and give both "
    "the question and your decision here. The person reads them later.",
    parameters(
        {"question": argument("string")},
        {"decision": argument("string", "what you chose, and why")},
    ),
    _decide,
    repeatable=True,
)


def question_tool(job: Job) -> Tool:
    return _DECIDE_ALONE if job.settings.unattended else ASK_HUMAN
