"""The clean room: one pack, one language and one output folder."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from handrail.core.base.errors import Refused, os_errors
from handrail.core.engine.job import Job
from handrail.core.jobs.package.inspection import Inspection, inspect
from handrail.core.jobs.package.languages.language import Language
from handrail.core.jobs.package.license import LICENSE_FILE
from handrail.core.jobs.package.pack import Pack
from handrail.core.jobs.package.source import PackageFiles, read_source
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import ENDED, Status


@dataclass(frozen=True)
class CleanRoom:
    job: Job
    pack: Pack
    language: Language
    folder: Path

    async def inspect(self) -> tuple[PackageFiles, Inspection]:
        """The files as they are now, with both checks. The board shows how far they cover."""
        source = await asyncio.to_thread(read_source, self.pack.name, self.folder)
        # The licence is the engine's to write, so it is no part of what is judged.
        source.files.pop(LICENSE_FILE, None)
        found = await asyncio.to_thread(inspect, source, self.language, self.pack.exports)
        await self.job.progress(done=found.covered, total=found.total, unit="exports")
        return source, found


def require_vacant(journal: Reader, folder: Path) -> None:
    """What is in a folder already would be seen by the agent, and could be overwritten."""
    again = "Choose another --output"
    for card in journal.cards(*(status for status in Status if status not in ENDED)):
        if card.kind == "package" and card.workdir == folder:
            raise Refused(f"{card.id} is writing {folder}. {again}, or cancel that card.")
    with os_errors(folder, f"{again}.", Refused):
        if folder.exists() and any(folder.iterdir()):
            raise Refused(f"{folder} is not empty. {again}, or move that folder away.")
    if blocking := next((each for each in folder.parents if each.is_file()), None):
        raise Refused(f"{blocking} is a file. {again}.")
