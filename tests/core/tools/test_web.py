import gzip
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from handrail.core.agent.tool import Call
from handrail.core.base.errors import HandrailError
from handrail.core.board import commands
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.settings.schema import Settings
from handrail.core.tools import page_text, web
from tests.support.agents import add_card, asked, assembly, summary
from tests.support.endpoint import call

HTML = {"Content-Type": "text/html"}
GUIDE = b"""<html><head><meta charset="latin-1"><title>Guide</title><style>p{}</style></head>
<body><nav>Menu</nav><h1>Caf\xe9</h1><p>See <a href="api">the_api</a>.<script>track()</script></p>
<pre><code>pip install x</code></pre></body></html>"""


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        if self.path == "/silent":
            self.rfile.read()
            return
        if self.path == "/reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        status, headers, body = self.server.pages.get(self.path, (404, HTML, b"<p>Gone</p>"))
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def sites():
    """Two servers, each with `.url`, `.pages` and `.visits`."""
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Site) for _ in range(2)]
    for server in servers:
        server.url, server.visits = f"http://127.0.0.1:{server.server_port}", []
        server.pages = {"/docs/guide": (200, HTML, GUIDE)}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield servers
    for server in servers:
        server.shutdown()
        server.server_close()


async def test_a_page_comes_as_markdown_without_its_furniture(sites):
    site = sites[0]
    site.pages["/old"] = (301, {"Location": "/docs/guide"}, b"")
    assert (await web.fetch(f"{site.url}/old")).text == (
        f"Title: Guide\n\n# Café\n\nSee [the_api]({site.url}/docs/api).\n\n```\npip install x\n```"
    )


@pytest.mark.parametrize(
    ("served", "ok", "text"),
    [
        ((200, {"Content-Type": "application/json"}, b'{"a": "<b>"}'), True, '{"a": "<b>"}'),
        ((200, {"Content-Type": "text/plain; charset=nonsense"}, "é".encode()), True, "é"),
        ((200, HTML, b"<div>" * 5_000 + b"deep"), True, "deep"),
        ((200, {"Content-Type": "image/png"}, b"\x89PNG\0"), False, "image/png, not text"),
        ((404, {}, b"Gone"), False, "HTTP 404 Not Found\nGone"),
        ((302, {"Location": "/it"}, b""), False, "more than 5 times"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 6_000_000)), False, "5 MiB"),
    ],
    ids=["json", "charset", "nested", "binary", "missing", "loop", "large"],
)
async def test_other_answers_are_told_as_they_are(sites, served, ok, text):
    sites[0].pages["/it"] = served
    page = await web.fetch(f"{sites[0].url}/it")
    assert (page.ok, text in page.text) == (ok, True)


async def test_a_page_that_would_take_hours_to_convert_gives_its_words(sites, monkeypatch):
    monkeypatch.setattr(page_text, "CPU_SECONDS", 1)
    sites[0].pages["/it"] = (200, HTML, b"<script>a < b</script>Caf&eacute;" + b"<br>" * 500_000)
    assert (await web.fetch(f"{sites[0].url}/it")).text == "Café"


async def test_a_redirect_to_another_site_is_not_followed(sites):
    here, there = sites
    here.pages["/out"] = (302, {"Location": f"{there.url}/docs/guide"}, b"")
    assert f"{there.url}/docs/guide" in (await web.fetch(f"{here.url}/out")).text
    assert there.visits == []


async def test_a_broken_connection_is_given_a_cause(sites):
    with pytest.raises(HandrailError, match=r"/reset: \w"):
        await web.fetch(f"{sites[0].url}/reset")


async def test_a_silent_site_times_out(sites, monkeypatch):
    monkeypatch.setattr(web, "SECONDS", 0.2)
    with pytest.raises(HandrailError, match="did not answer"):
        await web.fetch(f"{sites[0].url}/silent")


@pytest.mark.parametrize(
    ("url", "network", "told"),
    [
        ("file:///notes.txt", True, "http://"),
        ("docs/guide", True, "http://"),
        ("http://[", True, "http://"),
        ("SITE", False, "no network"),
    ],
)
async def test_what_cannot_be_fetched_is_refused_without_asking(
    open_job, sites, url, network, told
):
    async with (
        open_job(Settings(approvals="never")) as job,
        open_sandbox(job, job.workspace.root, network=network) as sandbox,
    ):
        arguments = {"url": url.replace("SITE", sites[0].url)}
        result = await web.web_tool(sandbox).authorise(Call(job, "a", "k", "web_fetch", arguments))
    assert (result.ok, told in result.text) == (False, True)


def test_fetching_asks_and_a_rule_holds_for_one_site(endpoint, journal, start_engine, sites):
    here, there = sites
    here.pages["/long"] = (200, {}, b"early\n" * 6_000 + b"late")
    endpoint.script(
        [
            call("web_fetch", url=f"{here.url}/docs/guide"),
            call("web_fetch", url=f"{here.url}/long"),
            call("web_fetch", url=f"{here.url}/long", offset=30_000),
            call("web_fetch", url=f"{there.url}/docs/guide"),
            "Done.",
        ]
    )
    card = add_card(journal)
    start_engine(assembly(endpoint.settings()))
    approval = asked(journal)
    assert (approval.question.description, here.visits) == (f"{here.url}/docs/guide", [])
    journal.transact(commands.approve, "ada", approval.id, scope="card")
    journal.transact(commands.reject, "ada", asked(journal).id)
    assert summary(journal, card) == "replied: Done."
    assert (here.visits, there.visits) == (["/docs/guide", "/long"], [])
    assert endpoint.requests[2].last.endswith("Read on with offset=30000.]")
    assert endpoint.requests[3].last.endswith("late")
