"""An MCP server whose tools die, hang, fail and flood. Each start adds its pid to argv[1]."""

import json
import os
import sys
import time
from pathlib import Path

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
PAGES = [["die", "hang", "refuse", "fail"], ["flood", "picture", "environment", "read_file"]]


def text(words, **more):
    return {"result": {"content": [{"type": "text", "text": words}], **more}}


def answer(method, params):
    match method, params.get("name"):
        case "initialize", _:
            about = {"serverInfo": {"name": "unruly", "version": "1"}}
            able = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            return {"result": about | able}
        case "tools/list", _:
            page = int(params.get("cursor") or 0)
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in PAGES[page]]
            return {"result": {"tools": tools} | ({} if page else {"nextCursor": "1"})}
        case "tools/call", "die":
            sys.exit("out of cheese")
        case "tools/call", "hang":
            Path(sys.argv[1]).with_name("hanging").touch()
            time.sleep(600)
        case "tools/call", "fail" if params["arguments"].get("structured"):
            return text("Two rows.", structuredContent={"rows": [1, 2]})
        case "tools/call", "fail":
            return text("No such row.", isError=True)
        case "tools/call", "flood" if params["arguments"].get("endless"):
            while True:
                print("x" * 1_000_000, end="")
        case "tools/call", "flood" if params["arguments"].get("deep"):
            return text("", structuredContent=json.loads('{"a":' * 201 + "1" + "}" * 201))
        case "tools/call", "flood":
            return text("row\n" * 100_000)
        case "tools/call", "picture":
            image = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
            return {"result": {"content": [image, image | {"data": "x"}]}}
        case "tools/call", "environment" if given := params["arguments"].get("with"):
            return text(f"{os.environ['TOKEN']} {given} {len(given)}")
        case "tools/call", "environment":
            return text(" ".join(os.environ))
    return {"error": {"code": -32601, "message": "Not today."}}


if __name__ == "__main__":
    with Path(sys.argv[1]).open("a") as starts:
        print(os.getpid(), file=starts)
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            reply = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
