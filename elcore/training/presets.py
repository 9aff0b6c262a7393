"""The presets' settings, chosen on dev data."""

from typing import NamedTuple

from elcore.tagger.tagger import Preset
from elcore.training.tagging import Batching
from elcore.training.trainer import Schedule

FROZEN_SHARE = 1 / 3  # Of a transformer's layers, the lowest; they and its embeddings stay as they are.


class Defaults(NamedTuple):
    schedule: Schedule
    batching: Batching
    dropout: float
    rarity: float = 0.0  # See `FeatureTable.fit`.


PRESETS: dict[Preset, Defaults] = {
    "crf": Defaults(Schedule(8, 4, rate=0.005, table_rate=0.007), Batching(500, 1500, 0.35), 0.2, 80),
    "lstm": Defaults(Schedule(26, 13, rate=0.005, table_rate=0.005), Batching(500, 1500, 0.5), 0.3, 100),
    "transformer": Defaults(
        Schedule(3, 3, rate=1e-3, pretrained_rate=7e-5, average_epochs=0.2), Batching(130, 560, 0.15, 200), 0.0
    ),
}
