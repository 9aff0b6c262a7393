"""`yearmark attach`."""

import elcore
from elcore.linker import Linker
from jobs.model_inputs import open_kb
from jobs.publish import local_folder, locally, publish
from jobs.settings.attach import AttachSettings
from jobs.summary import Summary


class AttachSummary(Summary):
    out: str
    model_id: str
    entities: int
    aliases_with_statistics: int


def run(settings: AttachSettings) -> AttachSummary:
    source, kb = local_folder(settings.model), open_kb(settings.kb, settings.aliases)
    model = elcore.load(source)
    model.linker = linker = Linker.load(source / "linker", model.tagger, kb)
    if model.tagger.aliases is not None:
        model.tagger.use_aliases(linker.kb.spotting_aliases())
    details = {"settings": settings.model_dump(mode="json")}
    with publish(settings.out, "model", details=details) as staging, locally(staging) as folder:
        model.save(folder)
    return AttachSummary(
        out=settings.out, model_id=model.id, entities=len(linker.kb), aliases_with_statistics=len(linker.kb.usage)
    )
