"""The baseline of an agent step: a streaming loop on the openai SDK that stores nothing."""

import json
import os
from pathlib import Path

TEXT = {"type": "string"}
PARAMETERS = {"type": "object", "properties": {"path": TEXT, "content": TEXT}}
TOOLS = [{"type": "function", "function": {"name": "write_file", "parameters": PARAMETERS}}]


def main():
    from openai import OpenAI

    client, messages = OpenAI(), [{"role": "user", "content": "agent-0"}]
    while True:
        call = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
        for chunk in client.chat.completions.create(
            model=os.environ["HANDRAIL_MODEL"], messages=messages, tools=TOOLS, stream=True
        ):
            for part in chunk.choices[0].delta.tool_calls or []:
                call["id"] += part.id or ""
                call["function"]["name"] += part.function.name or ""
                call["function"]["arguments"] += part.function.arguments or ""
        if not call["id"]:
            return
        arguments = json.loads(call["function"]["arguments"])
        path = Path(arguments["path"])
        path.parent.mkdir(exist_ok=True)
        path.write_text(arguments["content"])
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": f"Wrote {path}."})


if __name__ == "__main__":
    main()
