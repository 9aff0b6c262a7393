"""The presets' settings, chosen on dev data."""

from typing import NamedTuple

from elcore.tagger.tagger import Preset
from elcore.training.tagging import Batching
from elcore.training.trainer import Schedule

FROZEN_SHARE = 1 / 3  # Of a transformer's layers, the lowest; they and its embeddings stay as they are.


class Defaults(NamedTuple):
    schedule: Schedule
    from_base: Schedule  # For going on from a trained model.
    batching: Batching
    dropout: float
    rarity: float = 0.0  # See `FeatureTable.fit`.


PRESETS: dict[Preset, Defaults] = {
    "crf": Defaults(
        schedule=Schedule(epochs=8, patience=4, rate=0.005, table_rate=0.007),
        from_base=Schedule(epochs=8, patience=4, rate=0.002, table_rate=0.005),
        batching=Batching(passage_tokens=500, batch_tokens=1500, in_capitals=0.35),
        dropout=0.2,
        rarity=80,
    ),
    "lstm": Defaults(
        schedule=Schedule(epochs=26, patience=13, rate=0.005, table_rate=0.005),
        from_base=Schedule(epochs=12, patience=6, rate=0.002, table_rate=0.003),
        batching=Batching(passage_tokens=500, batch_tokens=1500, in_capitals=0.5),
        dropout=0.3,
        rarity=100,
    ),
    "transformer": Defaults(
        schedule=Schedule(epochs=3, patience=3, rate=1e-3, pretrained_rate=7e-5, average_epochs=0.2),
        from_base=Schedule(epochs=3, patience=3, rate=1e-3, pretrained_rate=3e-5, average_epochs=0.2),
        batching=Batching(passage_tokens=130, batch_tokens=560, in_capitals=0.15, sorted_run=200),
        dropout=0.0,
    ),
}
