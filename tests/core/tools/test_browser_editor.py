"""A small sprite editor and sequencer, worked in real Chromium in the real sandbox."""

import asyncio
import math
import re
import shutil
import struct
import wave
from pathlib import Path

import psutil
import pytest
from PIL import Image

from handrail.core.settings.schema import Settings
from handrail.core.tools.browser import BROWSER_CHECK_GUIDE, run_browser_check
from tests.core.tools.test_browser import needs_chromium
from tests.support.git import write
from tests.support.sandbox import UNCONFINED
from tests.support.waiting import until

pytestmark = needs_chromium


@pytest.fixture(autouse=True)
def studio(tree):
    shutil.copy(Path(__file__).with_name("pages") / "studio.html", tree / "index.html")
    write(tree, {"a.txt": "first", "b.txt": "second"})
    with wave.open(str(tree / "tone.wav"), "wb") as tone:
        tone.setparams((1, 2, 8000, 0, "NONE", ""))
        samples = (int(16_000 * math.sin(n * math.tau * 220 / 8000)) for n in range(4000))
        tone.writeframes(struct.pack("<4000h", *samples))


async def holds(box, steps):
    result = await box.use("browser_test", steps=steps)
    assert result.ok, result.text
    return result


async def fails(box, steps):
    """The first line of the result."""
    result = await box.use("browser_test", steps=steps)
    assert not result.ok, result.text
    return result.text.partition("\n")[0]


async def test_a_check_works_an_editor_and_its_failure_keeps_a_screenshot(box, tmp_path):
    check = """
        resize 900x700
        before Math.random = () => 0.25
        open index.html
        expect js seed === 0.25 && firstWidth === 900
        drag #sprite at 5,5 to 155,5 to 155,45
        expect pixel #sprite at 85,5 "red"
        expect pixel #sprite at 155,25 "#f00"
        expect no pixel #sprite at 85,25 "red"
        click #sprite at 50%,100% with Shift
        expect pixel #sprite at 85,155 "blue"
        rightclick #sprite at 85,5
        expect pixel #sprite at 85,5 "white"
        wheel #sprite at 5,5 by -120 with Control
        expect js zoom === 120
        drag .clip by 100,0 with Alt
        expect js clip.offsetLeft === 100 && moves > 5
        expect text #status "copied"
        mouse down .clip at 10,10
        mouse move #lane at 210,10
        expect js clip.offsetLeft === 200
        mouse up
        expect text #status "moved"
        dblclick #lane at 3000,10
        expect text #status "marker 3000"
        drag "Go to kick" to #bin
        drag #sample to #two
        expect js bin.textContent + one.textContent + two.textContent === "kickkick"
        hold ArrowRight for 200ms
        hold Shift
        click #sprite at 5,85 with Shift
        expect js walked > 0 && [...down].join() === "Shift"
        release Shift
        js typed = 0
        type #name "abc"
        expect js typed === 3 && !down.size
        download "Save"
        expect download "song.json" containing "clip" where JSON.parse(text).clip === 200
        upload "Import" download
        expect text #status '1 loaded: {"clip":200}'
        upload #file "a.txt" "b.txt"
        expect text #status "2 loaded: first"
        drop #one "made.txt" containing "data:text/plain;base64,aGk="
        expect exact #one "hi"
        js window.calls = 0; window.spy = () => calls++
        expect js window.spy
        js () => spy()
        js function () { spy() }
        expect js Number(await calls) === 2
        expect no errors
        expect download where bytes.length > 999 within 100ms
    """
    ran = await run_browser_check(box.sandbox, check, pictures=tmp_path)
    assert ran.output.startswith('the download "song.json" (12 bytes) begins "{'), ran.output
    with Image.open(tmp_path / ran.screenshot) as picture:
        assert picture.size == (900, 700) and picture.getpixel((17, 17))[:3] == (255, 0, 0)


async def test_the_sound_of_a_page_is_measured(box):
    result = await holds(
        box,
        """
        open index.html
        click "Unplugged"
        expect no sound for 200ms
        click "Hit"
        expect sound
        select #wave "sawtooth"
        click "Tune"
        expect pitch C2 E4 1568
        select #wave "sine"
        mouse down "A4"
        expect pitch A4
        listen 300ms
        fill #volume "5"
        wait 100ms
        listen 300ms
        expect quieter
        expect quieter by 20 dB
        expect loudness < -30 dB
        fill #pan "-1"
        wait 100ms
        listen 200ms
        expect sound on the left
        """,
    )
    # A sine of 0.5, which the panner shares between two sides.
    assert re.search(r"listen 300ms -> sound of -1(1\.9|2\.\d) dB .* A4 \(440 Hz\)", result.text)
    assert "Still held down:\n  the left mouse button" in result.text
    assert "there is still sound" in await fails(box, "expect silence for 200ms within 100ms")
    assert "the loudness went from" in await fails(box, "expect louder by 20 dB")
    assert "gap of 3" in await fails(box, "expect js throw Error(`gap of ${1 + 2}`); within 100ms")
    assert "A4 (440 Hz), at line 1" in await fails(box, "expect pitch A#4 within 100ms")
    await holds(
        box,
        """
        mouse up
        expect silence for 200ms
        download "Bounce"
        upload #file download
        js player.play()
        expect pitch A3
        expect silence for 200ms
        upload #file "made.wav" sounding E4 for 400ms
        js player.play()
        expect pitch E4
        expect loudness < -8.5
        expect silence for 200ms
        js player.volume = 0.1; player.play()
        expect loudness < -25
        js player.muted = true; player.play()
        expect no sound for 300ms
        js new Audio("tone.wav").play()
        expect loudness > -12
        expect silence for 200ms
        js audio.createMediaElementSource(player).connect(master); player.muted = false
        js player.volume = 1; player.play()
        expect sound on the left
        """,
    )


async def test_an_agents_page_lives_on_until_it_opens_another(box):
    assert await fails(box, "click #save") == (
        "No page is open. Give a `url`, or begin the steps with `open`."
    )
    for steps in ("help", "reload\nhelp"):
        assert (await holds(box, steps)).text == f"{BROWSER_CHECK_GUIDE}\n\nThis call ran nothing."
    actions = [
        {"type": "drag", "selector": ".clip", "value": "by 40,0"},
        {"type": "click", "selector": "#sprite", "position": [5, 5], "modifiers": ["Shift"]},
        {"type": "evaluate", "value": "localStorage.kept = 1"},
        {"type": "download", "selector": "#save"},
    ]
    first = await box.use("browser_test", url="index.html", actions=actions)
    assert 'button.cell "Snare 1" and 63 like it' in first.text
    assert 'button#save "Save"' in first.text and "canvas#sprite (168x168)" in first.text
    assert await box.says(f"cat {re.search(r'bytes., at (.*)', first.text)[1]}") == '{"clip":40}'

    field = "js document.body.insertAdjacentHTML('beforeend', '<input id=v title=mixed value=7>')"
    assert 'input#v "mixed" holding "7"' in (await holds(box, field)).text
    assert "Controls:" not in (await holds(box, "js 1")).text
    assert "Controls:" in (await box.use("browser_test")).text

    steps = 'expect pixel #sprite at 5,5 "blue"\njs 1 + 1\nscreenshot #sprite\nselect #wave "saw"'
    failed = await box.use("browser_test", steps=steps)
    cause = 'there is no option "saw" among ["sine", "sawtooth"]'
    assert failed.text.startswith(f"FAILED: {cause}, at line 4") and failed.summary == cause
    assert len(failed.images) == 2 and "Downloaded" not in failed.text

    await holds(box, "expect js clip.offsetLeft === 40\nreload\nexpect js localStorage.kept")
    await holds(box, "open index.html\nexpect js !localStorage.kept")

    browsers = [each for each in psutil.Process().children(True) if "chrom" in each.name()]
    waiting = asyncio.create_task(box.use("browser_test", steps='download "Save"\nwait 60s'))
    temp = box.sandbox.mailbox.with_name("tmp")
    await until(lambda: len([*temp.glob("download-*")]) == 2)
    waiting.cancel()
    await until(lambda: browsers and not any(each.is_running() for each in browsers))
    assert "No page is open" in await fails(box, "reload")


async def test_without_a_sandbox_a_page_still_gets_only_the_projects_files(open_box, tmp_path):
    async with open_box(Settings(sandbox=UNCONFINED, approvals="never")) as box:
        write(tmp_path, {"diary.txt": "private"})
        write(box.root, {".env": "KEY=1"})
        (box.root / "link.txt").symlink_to(tmp_path / "diary.txt")
        await box.run("echo made > $TMPDIR/made.txt")
        made = await box.says("echo $TMPDIR/made.txt")
        await holds(box, f'open index.html\nupload #file "{made}"\nexpect text "loaded: made"')
        assert "outside the project" in await fails(box, f'upload #file "{tmp_path}/diary.txt"')
        assert "outside the project" in await fails(box, 'drop #one "link.txt"')
        assert "may hold secrets" in await fails(box, 'upload #file ".env"')
