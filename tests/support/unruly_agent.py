"""A small agent that speaks the Agent Client Protocol, and misbehaves when its model says so.

It needs only the standard library. With `login` it stores TOKEN, as a real one's login does.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

HOME = Path.home()
LOGIN, HISTORY = HOME / "token", HOME / "history.json"
ANSWERS, CANCELLED = queue.Queue(), threading.Event()
STATE = {"mode": "judge", "messages": [], "cost": 0.0}
OWN_TOOLS = {"bash": ["command"], "write": ["path", "content"], "misbehave": ["how"]}


class Ending(Exception):
    pass


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"update": {"sessionUpdate": kind, **fields}})


def say(text, kind="agent_message_chunk"):
    update(kind, content={"type": "text", "text": text})


def ask(method, **params):
    send(id="asked", method=method, params=params)
    return ANSWERS.get()


def served(method, **params):
    server = STATE["server"]
    print(
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
        file=server.stdin,
        flush=True,
    )
    return json.loads(server.stdout.readline())["result"]


def think():
    names = {f"handrail_{tool['name']}": [] for tool in served("tools/list")["tools"]} | OWN_TOOLS
    tools = [
        {"function": {"name": name, "parameters": {"properties": dict.fromkeys(keys, True)}}}
        for name, keys in names.items()
    ]
    body = {"model": "dearest", "stream": True, "tools": tools, "messages": STATE["messages"]}
    key = LOGIN.read_text() if LOGIN.exists() else os.environ["KEY"]
    request = urllib.request.Request(
        f"{os.environ['URL']}/chat/completions", json.dumps(body).encode(), {"x-api-key": key}
    )
    results = queue.Queue()

    def fetch():
        try:
            results.put(urllib.request.urlopen(request).read().decode())
        except urllib.error.HTTPError as error:
            results.put(f"!{error.read().decode()}")
        except OSError as error:
            results.put(f"!{error}")

    threading.Thread(target=fetch, daemon=True).start()
    while results.empty():
        if CANCELLED.wait(0.01):
            raise Ending({"result": {"stopReason": "cancelled"}})
    if (raw := results.get()).startswith("!"):
        return raw[1:], None  # As Codex does, it gives an error as its reply.
    events = [json.loads(line[6:]) for line in raw.splitlines() if line.startswith("data: {")]
    deltas = [choice["delta"] for event in events for choice in event["choices"]]
    say("".join(each.get("reasoning_content", "") for each in deltas), "agent_thought_chunk")
    parts = [each["function"] for delta in deltas for each in delta.get("tool_calls", ())]
    STATE["cost"] += 0.25
    update("usage_update", used=100 + len(STATE["messages"]), cost={"amount": STATE["cost"]})
    called = parts and (parts[0]["name"], json.loads("".join(p["arguments"] for p in parts)))
    return "".join(each.get("content", "") for each in deltas), called


def act(name, given):
    if name == "misbehave":
        return misbehave(**given)
    kind = {"bash": "execute", "write": "edit"}.get(name, "other")
    call = {"toolCallId": str(time.time_ns()), "title": name, "kind": kind, "rawInput": given}
    update("tool_call", **call)
    options = [
        {"optionId": each, "kind": each} for each in ("allow_always", "allow_once", "reject_once")
    ]
    chosen = "allow_once"
    if STATE["mode"] == "asks":  # As vibe does, it names only the call.
        asked = {"toolCall": {"toolCallId": call["toolCallId"]}, "options": options}
        chosen = ask("session/request_permission", **asked)["result"]["outcome"].get("optionId")
    if chosen != "allow_once":
        update("tool_call_update", toolCallId=call["toolCallId"], status="failed")
        raise Ending({"result": {"stopReason": "end_turn"}})
    if name == "bash":
        child = subprocess.Popen(
            given["command"], shell=True, stdout=-1, stderr=-2, stdin=-3, text=True
        )
        while child.poll() is None:
            if CANCELLED.wait(0.01):
                child.kill()
                raise Ending({"result": {"stopReason": "cancelled"}})
        output = child.stdout.read()
    elif name == "write":
        output = str(Path(given["path"]).write_text(given["content"]))
    else:
        result = served("tools/call", name=name.removeprefix("handrail_"), arguments=given)
        output = result["content"][0]["text"]
    update("tool_call_update", toolCallId=call["toolCallId"], status="completed", rawOutput=output)
    return output


def misbehave(how, text=""):
    if how == "noise":
        sys.stdout.buffer.write(b"Welcome!\n\xff\x1b[2J\n[1]\n" + b"[" * 100_000 + b"\nno line end")
        send(method="session/update", params={"update": {"sessionUpdate": "novel", "content": 7}})
        send(method="session/update", params=[])
        send(id=999, result=None)
        update("tool_call_update", toolCallId=[], status="failed", content="?", rawInput=3)
        update("plan", entries=[{"content": "Look", "status": "completed"}, {"content": "Leap"}])
        say("word " * 100_000, "agent_thought_chunk")
    elif how == "huge":
        print("x" * (40 << 20), flush=True)
    elif how == "unknown":
        return str(ask("terminal/create", command="true")["error"]["code"])
    elif how == "hang":
        while True:
            say(".")
            time.sleep(0.1)
    elif how == "crash":
        print("TypeError: undefined is not a function\n  at main.js:1", file=sys.stderr, flush=True)
        os._exit(7)
    elif how == "mode":
        STATE["mode"] = "judge"
        update("current_mode_update", currentModeId="judge")
        CANCELLED.wait()
    elif how == "reply":
        say(text)
        raise Ending({"result": {"stopReason": "end_turn"}})
    elif how == "error":
        raise Ending({"error": {"code": -32603, "message": text}})
    return "done"


def take_turn(number, prompt):
    def remember(text):
        STATE["messages"].append({"role": "user", "content": text})
        HISTORY.write_text(json.dumps(STATE["messages"]))

    remember(prompt[0]["text"])
    try:
        while not CANCELLED.is_set():
            text, called = think()
            say(text)
            remember(text)
            if not called:
                raise Ending({"result": {"stopReason": "end_turn"}})
            remember(act(*called))
        raise Ending({"result": {"stopReason": "cancelled"}})
    except Ending as ending:
        send(id=number, **ending.args[0])


def answer(method, params):
    if method == "initialize":
        return {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}
    if method == "session/set_mode" and params["modeId"] in ("asks", "judge"):
        STATE["mode"] = params["modeId"]
        return {"result": {}}
    if method == "session/load" and "FORGETS" not in os.environ:
        STATE["messages"] = json.loads(HISTORY.read_text())
        say("Said long ago.")
    elif method != "session/new":
        return {"error": {"code": -32602, "message": "No such thing."}}
    if LOGIN.exists() and LOGIN.read_text() == "expired":
        return {"error": {"code": -32000, "message": "Authentication required"}}
    [server] = params["mcpServers"]
    STATE["server"] = subprocess.Popen(
        [server["command"], *server["args"]], stdin=-1, stdout=-1, text=True
    )
    return {"result": {"sessionId": "one", "modes": {"currentModeId": "judge"}}}


def main():
    if sys.argv[1:] == ["login"]:
        return LOGIN.write_text(input("Paste the code: "))
    for message in map(json.loads, sys.stdin):
        method = message.get("method")
        if LOGIN.exists() and LOGIN.read_text() == "prompts":  # As Gemini does, it echoes.
            print("Enter the code:", json.dumps(message), flush=True)
        elif method == "session/prompt":
            CANCELLED.clear()
            arguments = (message["id"], message["params"]["prompt"])
            threading.Thread(target=take_turn, args=arguments, daemon=True).start()
        elif method == "session/cancel":
            CANCELLED.set()
        elif method:
            send(id=message["id"], **answer(method, message["params"]))
        else:
            ANSWERS.put(message)
    return None


if __name__ == "__main__":
    main()
