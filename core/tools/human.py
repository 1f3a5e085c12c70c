"""`ask_human`: a question that waits in the approvals pane."""

from handrail.core.journal.records import Question
from handrail.core.text import clip, headline
from handrail.core.tools.tool import Call, Tool, ToolResult, argument, parameters

QUESTION_LIMIT = 8_000


async def _ask(call: Call) -> ToolResult:
    question = call.arguments["question"].strip()
    if not question:
        return ToolResult("The question is empty.", ok=False)
    asked = Question("question", call.name, clip(question, QUESTION_LIMIT))
    approval = await call.job.ask(call.key, asked)
    if approval.approved:
        answer = approval.answer or "Yes."
        return ToolResult(f"The person answers: {answer}", summary=headline(answer, 60))
    reason = approval.answer or "They gave no reason. Use your own judgement, and do not ask again."
    return ToolResult(f"The person says no. {reason}", summary="declined")


# Asking is all that it does. As `authorise`, that is never cut short; after it, nothing runs.
ASK_HUMAN = Tool(
    "ask_human",
    "Ask the person and wait. Only for what you can neither find out nor sensibly decide.",
    parameters({"question": argument("string")}),
    run=_ask,
    authorise=_ask,
)
