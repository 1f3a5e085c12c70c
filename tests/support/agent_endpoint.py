"""A scripted model for other makers' agents, in each one's wire format and with its own tools.

    endpoint.script([Write("a.txt", "hi"), Shell("cat a.txt"), Use("run_checks"), "Done."])

Their requests are their makers' business, so nothing in them is checked but the key.
"""

import json
import re
from dataclasses import dataclass, field, replace

import pytest

from tests.support.endpoint import WIRES, StrictEndpoint, call, whole
from tests.support.endpoint_replies import Answer, Hold, as_answer
from tests.support.endpoint_streams import render

TOKENS = 1_000


@dataclass
class Write:
    path: str
    content: str


@dataclass
class Shell:
    command: str
    asks: bool = False  # in Codex, which otherwise tries it in its own sandbox


@dataclass
class Use:
    """One of handrail's tools."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class AgentRequest:
    wire: str
    text: str
    body: dict
    turn: int
    tokens = TOKENS

    @property
    def model(self):
        return self.body.get("model")

    @property
    def role(self):
        roles = "worker|builder|planner|proposer|reviewer|evaluator"
        return "".join(re.findall(rf"You are the ({roles})\b", self.text)[:1])

    @property
    def tools(self):
        """Their schemas by name. A tool in a namespace is NAMESPACE/NAME."""
        found = {}
        for each in self.body.get("tools", ()):
            inner = each.get("functionDeclarations") or each.get("tools")
            for tool in inner or [each.get("function", each)]:
                prefix = f"{each['name']}/" if each.get("tools") else ""
                keys = ("parameters", "input_schema", "parametersJsonSchema")
                schema = next((tool[key] for key in keys if key in tool), {})
                found[prefix + tool.get("name", "")] = schema.get("properties", {})
        return found


class AgentEndpoint(StrictEndpoint):
    def __init__(self):
        super().__init__(fragments=False)
        self.side_requests = []

    def wire_of(self, path):
        return "gemini" if path.startswith("/v1beta/models/scripted:") else WIRES.get(path)

    def reply_to(self, wire, raw, headers):
        request = AgentRequest(wire, raw.decode(), json.loads(raw), len(self.requests))
        if not request.tools:
            self.side_requests.append(request)
            streams = request.body.get("stream")
            return request, Answer("OK") if streams else whole(_whole_answer(wire))
        with self._lock:
            self.requests.append(request)
            steps = self._steps.get(request.role) if isinstance(self._steps, dict) else self._steps
            step = steps.pop(0) if steps else "The script has ended."
        step = step(request) if callable(step) else step
        if isinstance(step, Hold):
            return request, replace(step, answer=as_answer(_in_its_tools(request, step.answer)))
        return request, as_answer(_in_its_tools(request, step))

    def render(self, request, answer):
        if request.wire == "gemini":
            return _gemini(answer), []
        numbered = [replace(one, id=f"call_{next(self._ids)}") for one in answer.calls]
        content, end = render(
            request, replace(answer, calls=numbered), lambda text: [text] * bool(text)
        )
        return tuple([_completed(request, each) for each in part] for part in (content, end))


def _in_its_tools(request, step):
    tools = request.tools
    match step:
        case Use(tool, arguments):
            if "run_typescript" in tools:
                called = f"tools.mcp_handrail.{tool}({json.dumps(arguments)})"
                return call("run_typescript", code=f"async function main() {{ return {called} }}")
            name = next((each for each in tools if "handrail" in each and each.endswith(tool)), "")
            return call(name or f"mcp__handrail__{tool}", **arguments)
        case Shell(command, asks):
            name = next(
                e for e in ("Bash", "bash", "run_shell_command", "exec_command") if e in tools
            )
            given = {"cmd" if "cmd" in tools[name] else "command": command}
            if asks and name == "exec_command":
                given |= {"sandbox_permissions": "require_escalated", "justification": "It writes."}
            return call(
                name, **given, **{"description": "Run"} if "description" in tools[name] else {}
            )
        case Write(path, content):
            if not (name := next((e for e in ("Write", "write", "write_file") if e in tools), "")):
                lines = "".join(f"+{line}\n" for line in content.splitlines())
                patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
                return _in_its_tools(request, Shell(f"apply_patch <<'END'\n{patch}\nEND"))
            key = next(each for each in ("file_path", "filePath", "path") if each in tools[name])
            tree = "".join(re.findall(r"/[\w/.-]+/trees/t_\w+", request.text)[:1]) or "."
            return call(name, **{key: f"{tree}/{path}", "content": content})
    return step


def _completed(request, event):
    """Adds the fields that handrail's own client does without."""
    head, _, data = event.rpartition("data: ")
    if request.wire == "chat":
        return event
    value = json.loads(data)
    if message := value.get("message"):
        message |= {"id": f"msg_{request.turn}", "type": "message", "model": request.model}
    if response := value.get("response"):
        response["id"] = f"resp_{request.turn}"
        if usage := response.get("usage"):
            usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
    if "/" in (item := value.get("item", {})).get("name", ""):
        item["namespace"], item["name"] = item["name"].split("/")
    return f"{head}data: {json.dumps(value)}\n\n"


def _gemini(answer):
    parts = [{"text": answer.reasoning, "thought": True}] * bool(answer.reasoning)
    parts += [{"text": answer.text}] * bool(answer.text)
    parts += [
        {"functionCall": {"name": one.name, "args": json.loads(one.arguments)}}
        for one in answer.calls
    ]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": TOKENS, "candidatesTokenCount": 10}
    return [f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"]


def _whole_answer(wire):
    if wire == "gemini":
        return json.loads(_gemini(Answer("{}"))[0].removeprefix("data: "))
    if wire == "messages":
        usage = {"input_tokens": 1, "output_tokens": 1}
        return {"type": "message", "content": [{"type": "text", "text": "OK"}], "usage": usage}
    return {"choices": [{"message": {"role": "assistant", "content": "OK"}}]}


@pytest.fixture
def agent_endpoint(isolated, monkeypatch):
    monkeypatch.setenv("HANDRAIL_SKILLS_PATH", "")
    with AgentEndpoint() as server:
        yield server
