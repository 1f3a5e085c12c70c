"""Removes what handrail made in the person's repository for one card."""

from handrail.core.git import worktree
from handrail.core.git.place import Place
from handrail.core.git.repository import checkouts


async def free(place: Place, *, keep_refs: bool = True) -> None:
    """Remove its worktree and its branch. The refs that are kept still show its diff and rounds.

    The caller has made sure that the work is held elsewhere, or is not wanted. A new project is
    the person's only copy, and is never removed.
    """
    if not place.existing:
        return
    tip = await place.tip()
    await worktree.discard(place.common, place.git.root)
    doomed = [] if place.branch in await checkouts(place.home) else [place.branch_ref]
    if not keep_refs:
        doomed += (await place.home.run("for-each-ref", "--format=%(refname)", place.ref())).split()
    elif tip:
        await place.home.run("update-ref", place.ref("tip"), tip)
    await place.home.run("update-ref", "--stdin", stdin="".join(f"delete {r}\n" for r in doomed))
