import pytest
from transformers import pipeline

import elcore
from elcore.errors import InputError
from elcore.tagger.pretrained import fetch
from jobs.commands.convert import job as convert
from jobs.commands.convert.settings import ConvertSettings

SOURCE = "dslim/bert-base-NER"


def test_a_converted_model_finds_what_its_pipeline_finds(tmp_path):
    try:
        folder = fetch(SOURCE, "")
    except InputError:
        pytest.skip(f"{SOURCE} cannot be downloaded")
    convert.run(ConvertSettings(source=SOURCE, language="en", out=str(tmp_path / "model")))
    texts = ["Angela Merkel met Guy Verhofstadt in New York.", "The Dutch team of Ajax flew to Ouagadougou with KLM."]
    expected = pipeline("ner", str(folder), aggregation_strategy="first")(texts)
    found = elcore.load(tmp_path / "model").annotate([*texts, texts[0].upper()])
    assert [[(each.start, each.end, each.type) for each in mentions] for mentions in found[:2]] == [
        [(each["start"], each["end"], each["entity_group"]) for each in mentions] for mentions in expected
    ]
    assert "ANGELA MERKEL" in [mention.text for mention in found[2]]
