from PIL import Image

from tests.core.tools.test_browser import needs_chromium
from tests.support.builds import Cast, builds
from tests.support.endpoint import call


@needs_chromium
def test_a_sealed_checks_screenshot_is_kept_for_the_person_and_not_for_the_builder(
    build, workspace
):
    contract = "### Greets\n```browser sealed\nopen index.html\nexpect js false within 10ms\n```"
    contract += "\n### Exists\n```check\ntest -e index.html\n```"

    def looking(request):
        return call("run_bash", command=f"ls {workspace.files(build.id)}")

    page = builds({"index.html": "<body style='background: #00f'>"})
    build.run(Cast(proposer=[[contract]], builder=[page, [looking, "REFINE: it is as it was."]]))

    [sealed] = [each for each in build.rounds[0].checks if each.sealed]
    with Image.open(workspace.files(build.id) / sealed.screenshot) as picture:
        assert picture.getpixel((9, 9))[:3] == (0, 0, 255)
    requests = build.requests("builder")
    assert any("output" in each.last for each in requests if each.turn)
    assert not any(each.images or sealed.screenshot in each.text for each in requests)
