"""`yearmark attach`."""

from elcore.errors import InputError
from elcore.linker.ranker import GENERATION
from elcore.model import Model
from jobs.commands.attach.settings import AttachSettings
from jobs.commands.shared.model_inputs import open_kb
from jobs.commands.shared.summary import Summary, progress
from jobs.storage.publish import local_folder, locally, publish


class AttachSummary(Summary):
    out: str
    model_id: str
    words: int
    entities: int | None = None
    aliases_with_statistics: int | None = None
    min_link_score: float | None = None


def run(settings: AttachSettings) -> AttachSummary:
    source, kb = settings.model_folder(), open_kb(settings.kb, settings.aliases)
    if kb is None and not settings.features and settings.min_link_score is None:
        raise InputError("nothing to attach. Pass --kb, --features or --min-link-score.")
    model = Model.load(source, "cpu", local_folder(settings.features) if settings.features else None, kb)
    if settings.min_link_score is not None:
        if model.linker is None:
            raise InputError("--min-link-score: the model has no knowledge base. Pass --kb.")
        model.linker.min_score = settings.min_link_score
    if model.linker and model.linker.generation < GENERATION:
        progress("This linker was trained by an earlier version, and links as it did. Train it again to get today's.")
    details = {"settings": settings.model_dump(mode="json")}
    with publish(settings.out, "model", details=details) as staging, locally(staging) as folder:
        model.save(folder)
    summary = AttachSummary(out=settings.out, model_id=model.id, words=len(model.tagger.lexicon.words))
    if model.linker:
        summary.entities, summary.aliases_with_statistics = len(model.linker.kb), len(model.linker.kb.usage)
        summary.min_link_score = model.linker.min_score
    return summary
