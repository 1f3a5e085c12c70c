"""The record of what went into the clean room and what came out."""

import json
import time
from importlib.metadata import version

from handrail.core.agent.agent import Final
from handrail.core.base.record import Json
from handrail.core.jobs.package.clean_room import CleanRoom
from handrail.core.jobs.package.source import PackageFiles, combined, digest
from handrail.core.jobs.package.verdict import Verdict
from handrail.core.journal.events import Prompted, Replied, Told
from handrail.core.journal.records import facts

AUDIT_FILE = "audit.json"


def audit(room: CleanRoom, output: PackageFiles, verdict: Verdict, final: Final) -> Json:
    job, pack = room.job, room.pack
    documents = {name: digest(text) for name, text in pack.documents.items()}
    files = output.hashes()
    prompt, replies = facts(final.transcript, Prompted)[0], facts(final.transcript, Replied)
    return {
        "card": job.id,
        "handrail": version("handrail"),
        "finished_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "package_name": pack.name,
        "package_version": pack.version,
        "language": room.language.name,
        "license": job.card.params["license"],
        "models": sorted({reply.model for reply in replies}),
        "input": {
            "sha256": combined(documents),
            "documents": documents,
            "prompt": digest(json.dumps([prompt.system, prompt.text])),
            # What a person says to the agent enters the room too.
            "messages": [digest(message.text) for message in facts(final.transcript, Told)],
            "warnings": pack.warnings,
        },
        "output": {"sha256": combined(files), "files": files},
        "exports": {"covered": verdict.inspection.covered, "total": verdict.inspection.total},
        "missing": verdict.inspection.missing,
        "checks": {c.name: None if c.skipped else c.passed for c in verdict.checks},
        "passed": verdict.passed,
        "ended": final.reason,
        "iterations": len(replies),
    }
