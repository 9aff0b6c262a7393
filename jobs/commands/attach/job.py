"""`yearmark attach`."""

from elcore.errors import InputError
from elcore.model import Model
from jobs.commands.attach.settings import AttachSettings
from jobs.commands.shared.model_inputs import open_kb
from jobs.commands.shared.summary import Summary
from jobs.storage.publish import local_folder, locally, publish


class AttachSummary(Summary):
    out: str
    model_id: str
    words: int
    entities: int | None = None
    aliases_with_statistics: int | None = None


def run(settings: AttachSettings) -> AttachSummary:
    source, kb = local_folder(settings.model), open_kb(settings.kb, settings.aliases)
    if kb is None and not settings.features:
        raise InputError("nothing to attach. Pass --kb, --features or both.")
    model = Model.load(source, "cpu", local_folder(settings.features) if settings.features else None, kb)
    details = {"settings": settings.model_dump(mode="json")}
    with publish(settings.out, "model", details=details) as staging, locally(staging) as folder:
        model.save(folder)
    summary = AttachSummary(out=settings.out, model_id=model.id, words=len(model.tagger.lexicon.words))
    if model.linker:
        summary.entities, summary.aliases_with_statistics = len(model.linker.kb), len(model.linker.kb.usage)
    return summary
