import os

import pytest

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(3600)]


@pytest.mark.parametrize("flags", [[], ["--no-contract"]], ids=["whole", "short"])
def test_a_real_build_ends_with_a_true_verdict_or_names_the_role_that_failed(handrail, flags):
    """The model may be too weak to pass. Whatever is claimed must be so."""
    if not (url := os.environ.get("HANDRAIL_REAL_URL")):
        pytest.skip("set HANDRAIL_REAL_URL to a real model's endpoint")
    model = os.environ.get("HANDRAIL_REAL_MODEL", "smollm2")
    handrail.env |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "HANDRAIL_MODEL": model}
    handrail.env |= {"MAX_AGENT_ITERATIONS": "4"}
    prompt = "fizzbuzz.py, a Python script that prints FizzBuzz for 1 to 15"
    check = "python3 fizzbuzz.py | sed -n 15p | grep -qx FizzBuzz"
    words = ["build", prompt, "--rounds", 1, "--no-browser", "--check", check, *flags]
    while True:
        process = handrail.start(*words, "--json", stderr=None)
        process.wait()
        handrail.finish(process)
        if not (asked := handrail("approvals", "--json").json):
            break
        handrail("reject", asked[0]["id"], code=0)
        words = ["run"]

    [card] = handrail("cards", "--json").json
    assert card["status"] in ("review", "done")
    assert not card["diagnostics"] or all("crash" not in d["kind"] for d in card["diagnostics"])
    if card["rounds"]:
        [result] = card["rounds"]
        proven = all(each["passed"] for each in result["checks"]) and (result["score"] or 0) >= 7
        assert (card["outcome"] == "passed") is proven
    else:
        roles = ("planner", "proposer", "reviewer", "builder", "evaluator")
        assert card["outcome"] == "failed"
        assert any(role in card["summary"] for role in roles)
