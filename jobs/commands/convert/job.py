"""`yearmark convert`."""

from elcore.linker import Linker
from elcore.model import Model
from elcore.tagger.pretrained import fetch
from elcore.tagger.ready_made import convert
from jobs.commands.convert.settings import ConvertSettings
from jobs.commands.shared.model_inputs import open_features, open_kb
from jobs.commands.shared.summary import Summary
from jobs.storage.publish import locally, publish


class ConvertSummary(Summary):
    out: str
    model_id: str
    types: list[str]
    agreement_with_source: float


def run(settings: ConvertSettings) -> ConvertSummary:
    tokenizer = settings.tokenizer()
    lexicon, kb = open_features(settings.features, tokenizer), open_kb(settings.kb, settings.aliases)
    details = {"settings": settings.model_dump(mode="json")}
    with publish(settings.out, "model", details=details) as staging, locally(staging) as folder:
        source = fetch(settings.source, "Check --source, --revision and the network.", settings.revision)
        tagger, agreement = convert(source, tokenizer, lexicon)
        model = Model(tagger)
        if kb is not None:
            model.linker = Linker(model.tagger, kb)
        model.save(folder)
    return ConvertSummary(
        out=settings.out, model_id=model.id, types=list(tagger.architecture.types), agreement_with_source=agreement
    )
