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


PRESETS: dict[Preset, Defaults] = {
    "crf": Defaults(Schedule(15, 6, rate=0.005, table_rate=0.02), Batching(500, 1500, 0.25), 0.1),
    "lstm": Defaults(Schedule(25, 10, rate=0.005, table_rate=0.005), Batching(500, 1500, 0.25), 0.3),
    "transformer": Defaults(
        Schedule(3, 3, rate=1e-3, pretrained_rate=7e-5, average_epochs=0.2), Batching(130, 560, 0.15), 0.0
    ),
}
