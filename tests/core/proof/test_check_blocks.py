import pytest

from handrail.core.proof.check_blocks import SEALED, idle_blocks, veiled


@pytest.mark.parametrize(
    "block",
    [
        "```check sealed\nSECRET\n```",
        "```sealed\nSECRET\n```",
        "~~~ Browser, SEALED\nSECRET\n~~~",
        "- ```sh sealed\n  SECRET\n  ```",
        "```check sealed\nSECRET",
        "````check sealed\ncat <<E\n```\nSECRET\nE\n````",
        "````markdown\n```check sealed\nSECRET\n```\n````",
        "```check\nleft open\n\n### Next\n```check sealed\nSECRET\n```",
    ],
)
def test_a_sealed_block_is_hidden_however_it_is_written(block):
    shown = veiled(f"### Open\n```check\ngrep sealed box\n```\n### Other inputs\n{block}")
    assert "SECRET" not in shown
    assert shown.startswith("### Open\n```check\ngrep sealed box\n```\n### Other inputs\n")
    assert SEALED in shown


def test_only_a_new_block_that_does_not_run_is_pointed_out():
    before = "```sh\nold\n```"
    added = [f"```{mark}\nnew\n```" for mark in ("sh", "checks", "", "check", "sealed", "setup")]
    warnings = idle_blocks(before, "\n".join([before, *added]))
    assert [each.split()[1] for each in warnings] == ["```sh", "```checks", "```"]
