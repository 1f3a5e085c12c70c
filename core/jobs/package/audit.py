"""The record of what went into the clean room and what came out."""

import json
import time
from importlib.metadata import version

from handrail.core.agent.agent import Final
from handrail.core.jobs.package.room import Room
from handrail.core.jobs.package.source import Source, combined, digest
from handrail.core.jobs.package.verdict import Verdict
from handrail.core.journal.events import Kind
from handrail.core.journal.records import Json

AUDIT_FILE = "audit.json"


def audit(room: Room, output: Source, verdict: Verdict, final: Final) -> Json:
    job, pack = room.job, room.pack
    documents = {name: digest(text) for name, text in pack.documents.items()}
    files = output.hashes()

    def entries(kind: Kind) -> list[Json]:
        return [entry.data for entry in final.transcript if entry.kind == kind]

    prompt = entries(Kind.PROMPT)[0]
    return {
        "card": job.id,
        "handrail": version("handrail"),
        "finished_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "package_name": pack.name,
        "package_version": pack.version,
        "language": room.language.name,
        "license": job.card.params["license"],
        "models": sorted({reply["model"] for reply in entries(Kind.REPLY)}),
        "input": {
            "sha256": combined(documents),
            "documents": documents,
            "prompt": digest(json.dumps([prompt["system"], prompt["text"]])),
            # What a person says to the agent enters the room too.
            "messages": [digest(message["text"]) for message in entries(Kind.MESSAGE)],
            "warnings": pack.warnings,
        },
        "output": {"sha256": combined(files), "files": files},
        "exports": {"covered": verdict.inspection.covered, "total": verdict.inspection.total},
        "missing": verdict.inspection.missing,
        "checks": {c.name: None if c.skipped else c.passed for c in verdict.checks},
        "passed": verdict.passed,
        "ended": final.reason,
        "iterations": len(entries(Kind.REPLY)),
    }
