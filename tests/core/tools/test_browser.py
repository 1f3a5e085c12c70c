"""Real Chromium. Each visit starts one, so each test asks a lot of a single visit."""

import asyncio
from dataclasses import asdict

import psutil
import pytest
from PIL import Image
from playwright.async_api import async_playwright

from handrail.core.base.errors import HandrailError
from handrail.core.sandbox.chromium import NoBrowser, find_chromium
from handrail.core.sandbox.preview import LAST_SERVER
from handrail.core.sandbox.runner.browser import FLAGS
from handrail.core.sandbox.runner.steps import Failed, Steps
from handrail.core.sandbox.server import is_open
from handrail.core.settings.schema import Settings
from handrail.core.tools.browser import run_browser_check
from handrail.core.tools.browser_steps import parse_browser_check
from tests.support.git import script, write
from tests.support.sandbox import (
    UNCONFINED,
    fetching,
    file_server,
    free_port,
    with_and_without_bubblewrap,
)
from tests.support.waiting import until

CHROMIUM = find_chromium(Settings())
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium")

PAGE = """<!doctype html><title>Todo</title><h1>Add</h1>
<form><label>What? <input id="title" placeholder="A task"></label><button>Add</button></form>
<select id="size"><option value="s">Small<option value="l">Large</select>
<ul id="list"></ul><p id="total" style="text-transform: uppercase">total 10</p>
<p id="secret" hidden>Psst</p><button id="off" disabled><b>Off</b></button>
<label><input type="checkbox"> Done</label>
<script type="module" src="/app.js"></script>"""
APP = """
const items = JSON.parse(localStorage.items ?? "[]");
const list = document.querySelector("#list"), title = document.querySelector("#title");
const draw = () => { list.innerHTML = items.map(item => `<li>${item}</li>`).join("") };
document.forms[0].onsubmit = event => {
  event.preventDefault();
  items.push(title.value); title.value = ""; localStorage.items = JSON.stringify(items);
  setTimeout(draw, 100);
};
list.ondblclick = () => { if (confirm("Clear?")) list.innerHTML = "" };
draw();
"""


@pytest.fixture(autouse=True)
def app(tree):
    write(tree, {"index.html": PAGE, "app.js": APP})


@needs_chromium
async def test_a_check_that_uses_every_step_holds(box):
    write(box.root, {"dist é/index.html": PAGE})
    (box.root / "app.js").rename(box.root / "dist é/app.js")
    check = f"""
        open file://{box.root}/dist é/index.html#top
        expect hidden li
        fill "A task" "Café <b>crème</b>"
        click "Add"
        expect text #list "café crème"
        fill "What?" "Tea"
        press enter
        expect count #list li 2
        expect value #title ""
        reload
        wait li
        expect count li > 1
        select #size "Large"
        expect value #size "l"
        expect exact #total "Total 10"
        expect no text "Psst"
        hover h1
        dblclick li
        expect count li 0
        resize 375x667
        wait 10ms
        js localStorage.clear()
        expect js innerWidth === 375 && !localStorage.length
        expect js const page = await fetch("app.js"); return page.ok
        expect js const loop = {{}}; loop.loop = loop
        expect url "#top"
        expect visible "Off"
        expect count button#off "Off" 1
        expect count button "Add" 1
        check "Done"
        expect count :checked[type] 1
        uncheck input "Done"
        expect count :checked[type] 0
        fill [type=checkbox] "true"
        expect count :checked[type] 1
        expect no errors
    """
    ran = await run_browser_check(box.sandbox, check)
    assert (ran.code, ran.output) == (0, "All 36 steps held.")


@needs_chromium
async def test_a_failing_check_names_its_line_and_stops_its_server(open_box):
    port = free_port()
    async with open_box(Settings(sandbox=UNCONFINED)) as box:
        write(
            box.root,
            {"app.js": "fetch('/api/items').then(() => document.body.id = 'x'); missing()"},
        )
        check = f"serve {file_server(port)}\nopen localhost:{port}\nwait #x\nexpect no errors"
        ran = await run_browser_check(box.sandbox, check)
        assert not await is_open(await box.sandbox.link(), port)
    assert ran.code == 1
    assert ran.output.startswith("Uncaught ReferenceError: missing")
    assert ran.output.partition("\n")[0].endswith(", at line 4: expect no errors")
    assert f"GET http://localhost:{port}/api/items: HTTP 404" in ran.output
    assert "Page: Todo" in ran.output and '"GET /api/items HTTP/1.1" 404' in ran.output


FAILURES = {
    'expect text #total "1"': 'the text is "TOTAL 10"',
    'expect text "Psst"': 'the text is "Add What?',
    'expect text #secret "Psst"': "#secret is there but hidden",
    'expect no text "total"': "the text is",
    'expect exact #total "total"': 'the text is "TOTAL 10"',
    'expect value #size "l"': 'the value is "s"',
    'expect value #none ""': "no field matches #none",
    "expect count button 1": "the count of visible matches is 2",
    "expect count button < 2": "the count of visible matches is 2",
    "expect visible #secret": "#secret is there but hidden",
    "expect hidden h1": "h1 is visible",
    "expect hidden h1[": "h1[",
    'expect url "/done"': "the address is about:blank",
    "expect js document.title.length - 4": "the script gives 0",
    "expect js 0/0": "the script gives NaN",
    "expect js nothing.at.all": "nothing is not defined",
    "click #none": "nothing matches #none",
    "click #secret": "#secret is there but hidden",
    "click #off": "",
    'click a "Add"': 'nothing matches a "Add"',
    "drag h1 to #none": "nothing matches #none",
    "drag h1 by 0,5000": "outside the window of 1280x720",
    "click h1 at 5,500": "5,500 is outside h1, which is 1264x",
    "mouse up": "no mouse button is down",
    "release Shift": "Shift is not held",
    'expect pixel h1 at 99%,5 "red"': "the colour there is #ffffff",
    'expect no pixel h1 at 99%,5 "white"': "the colour there is #ffffff",
    'expect no pixel h1 "rde"': "is no opaque CSS colour",
    'upload #none "a.txt" containing "a"': "nothing matches #none",
    "upload h1 download": "nothing was downloaded",
    "expect download": "nothing was downloaded",
    "expect sound": "nothing is connected to the speakers",
    "expect loudness > -60": "there was silence",
    "expect pitch A4": "there was silence",
    "expect louder": "the last two `listen` steps",
    "before let let\nreload": "SyntaxError",
    "press Nokey": "Unknown key",
}


@needs_chromium
async def test_every_kind_of_step_can_fail_and_says_what_was_there(monkeypatch):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page = await browser.new_page()
        await page.set_content(PAGE)
        steps = Steps(page, "", 0.05, list)
        for line, found in FAILURES.items():
            step = parse_browser_check(f"open a\n{line}\nexpect no errors")[1]
            # What a drag does first must have time to succeed.
            patience = (
                {"within": 2}
                if line.startswith(("drag", "click h1", "expect pixel", "expect no pixel"))
                else {}
            )
            with pytest.raises(Failed) as failure:
                await steps.take(asdict(step) | patience)
            assert found in str(failure.value), line
        monkeypatch.setattr("handrail.core.sandbox.runner.steps.STUCK_SECONDS", 0.1)
        with pytest.raises(Failed, match="stopped answering"):
            await steps.take({"do": "evaluate", "target": "", "value": "new Promise(() => {})"})
        await browser.close()


@needs_chromium
async def test_the_tool_drives_a_dev_server_that_commands_reach_too(box):
    port = free_port()
    write(box.root, {"app.js": APP + "console.error('\\x1b[2Jbad'); fetch('/none')"})
    actions = [
        {"type": "fill", "selector": "#title", "value": "Tea"},
        {"type": "press", "value": "Enter"},
        {"type": "wait", "selector": "li"},
        {"type": "evaluate", "value": "JSON.parse(localStorage.items)"},
    ]
    url, command = f"http://localhost:{port}", file_server("$PORT")
    result = await box.use("browser_test", url=url, start_command=command, actions=actions)
    assert (result.ok, result.summary) == (True, "2 errors")
    for seen in (
        '-> ["Tea"]',
        "errors:\n  bad",
        "/none: HTTP 404",
        "\nTea\n",
        'input#title "A task"',
    ):
        assert seen in result.text
    (name,) = result.images
    with Image.open(box.job.workspace.files(box.job.id) / name) as picture:
        assert picture.size == (1280, 800)
    assert box.job.journal.state(box.job.id, LAST_SERVER) == command

    assert "<title>Todo" in await box.says(fetching(port))
    stopped = (await box.use("stop_dev_server")).text
    assert "Stopped" in stopped and '" 404 ' in stopped and '" 200 ' not in stopped
    assert "Connection refused" in await box.says(fetching(port))
    assert (await box.use("stop_dev_server")).text == "No dev server is running."


@needs_chromium
async def test_a_file_name_beside_a_start_command_is_opened_on_its_server_or_after_its_build(box):
    older, port = free_port(), free_port()
    await box.run(f"{file_server(older)} & until {fetching(older)}; do sleep 0.05; done")
    command = f"{file_server(port)} >/dev/null"
    served = await box.use("browser_test", url="./index.html", start_command=command)
    assert f"Page: Todo, at http://localhost:{port}/index.html" in served.text

    command = "echo '<title>Built</title><p style=height:900vh>a' > built.html"
    actions = [
        {"type": "scroll", "value": "300"},
        {"type": "evaluate", "value": "scrollY"},
        {"type": "open", "value": "none.html"},
    ]
    built = await box.use("browser_test", url="built.html", start_command=command, actions=actions)
    assert "scrollY -> 300" in built.text and "the project has no such file" in built.text


@needs_chromium
async def test_a_url_with_no_server_says_how_to_start_one(box, monkeypatch):
    monkeypatch.setattr("handrail.core.tools.browser.PATIENCE", 0.1)
    result = await box.use("browser_test", url=f"localhost:{free_port()}", start_command=" ")
    assert not result.ok and "Pass `start_command`" in result.text


@needs_chromium
async def test_a_server_that_dies_or_is_anothers_fails_before_any_browser_starts(box):
    port = free_port()
    result = await box.use(
        "browser_test", url=f"localhost:{port}", start_command="echo oops; exit 2"
    )
    assert (result.ok, result.text) == (False, "The server exited with code 2. Its output:\noops")
    await box.run(f"{file_server(port)} & until {fetching(port)}; do sleep 0.05; done")
    ran = await run_browser_check(
        box.sandbox, f"serve true\nopen localhost:{port}\nexpect no errors"
    )
    assert ran.code == 1 and "proves nothing" in ran.output


@needs_chromium
@with_and_without_bubblewrap
async def test_cancelling_a_visit_ends_its_chromium(open_box, walls):
    async with open_box(Settings(sandbox=walls)) as box:
        check = f"serve {file_server('$PORT')} 2>log\nopen localhost:{free_port()}\n"
        check += "wait 60s\nexpect no errors"
        checking = asyncio.create_task(run_browser_check(box.sandbox, check))
        await until(
            lambda: (box.root / "log").exists() and "app.js" in (box.root / "log").read_text()
        )
        started = psutil.Process().children(recursive=True)
        browsers = [each for each in started if "chrom" in each.name()]
        assert browsers
        checking.cancel()
        await until(lambda: not any(each.is_running() for each in browsers))


async def test_without_chromium_there_is_no_tool_and_a_check_says_how_to_get_it(open_box):
    async with open_box(Settings(chromium="/no/chromium")) as box:
        assert "browser_test" not in box.tools
        with pytest.raises(NoBrowser, match=r"no Chromium at /no/chromium. Install it"):
            await run_browser_check(box.sandbox, "open index.html\nexpect no errors")


async def test_a_chromium_that_cannot_start_is_no_failed_check(open_box, tmp_path):
    broken = script(tmp_path / "browser/chrome", "echo libnss3.so is missing >&2; exit 127")
    async with open_box(Settings(chromium=str(broken))) as box:
        with pytest.raises(HandrailError, match=r"(?s)could not start.*libnss3"):
            await run_browser_check(box.sandbox, "open index.html\nexpect no errors")
        for _ in range(2):
            with pytest.raises(HandrailError, match=r"(?s)could not start.*libnss3"):
                await box.use("browser_test", url="index.html")


def test_the_launcher_of_a_snap_is_passed_over(tmp_path, monkeypatch):
    script(tmp_path / "chromium-browser", 'exec /snap/bin/chromium "$@"')
    chrome = script(tmp_path / "google-chrome", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_chromium(Settings()) == chrome
