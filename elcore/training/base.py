"""Going on from a trained tagger."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from elcore.corpus import Example
from elcore.model import Model
from elcore.tagger.encoders import FeatureEncoder
from elcore.tagger.tagger import Tagger
from elcore.tagger.transformer import TransformerEncoder


def with_types(base: Tagger, types: Sequence[str]) -> Tagger:
    """Return a tagger that starts from the weights of `base`, and has outputs for the `types` that it lacks."""
    known = base.architecture.types
    plan = replace(base.architecture, types=(*known, *sorted(set(types) - set(known))), n_labels=0)
    tagger = Tagger(plan, base.tokenizer, base.lexicon, base.pretrained)
    tagger.use_aliases(base.aliases)
    weights, fresh = base.state_dict(), tagger.state_dict()
    if isinstance(base.encoder, TransformerEncoder):
        if base.architecture.n_labels:  # A converted model: each tag takes over the label that stood for it.
            labels = base.encoder.tag_columns.argmax(1)
            weights |= {name: weights[name][labels] for name in ("encoder.output.weight", "encoder.output.bias")}
        weights["encoder.tag_columns"] = fresh["encoder.tag_columns"]
    places = _output_places(base, tagger)
    for name, value in weights.items():
        is_table = name.endswith(("categories.weight", "marks.weight"))  # Whose rows are features, not outputs.
        if not name.endswith(("hashes", "counts")):
            for axis in range(is_table, value.dim()):
                value = _widened(value, axis, fresh[name].shape[axis], places)
            weights[name] = value
    tagger.load_state_dict(weights)
    return tagger


def _output_places(base: Tagger, tagger: Tagger) -> dict[int, Tensor]:
    """For each size that an axis over outputs has in `base`, return where its outputs lie in `tagger`."""
    old, new = base.head.n_scores, tagger.head.n_scores
    scores = torch.arange(old)
    places = {old: scores}
    if base.architecture.context:  # A token's own scores, its message and two gates.
        scores, new = torch.cat((scores, new + scores, 2 * new + torch.arange(2))), 2 * new + 2
        places[len(scores)] = scores
    if base.architecture.preset == "crf":  # Those again for each place in the window.
        assert isinstance(tagger.encoder, FeatureEncoder)
        window = (torch.arange(0, tagger.encoder.width, new)[:, None] + scores).flatten()
        places[len(window)] = window
    return places


def _widened(value: Tensor, axis: int, size: int, places: dict[int, Tensor]) -> Tensor:
    if value.shape[axis] == size:
        return value
    shape = (*value.shape[:axis], size, *value.shape[axis + 1 :])
    return value.new_zeros(shape).index_copy(axis, places[value.shape[axis]], value)


def with_unlabelled_types(examples: Sequence[Example], base: Tagger) -> list[Example]:
    """Add what `base` finds of the types that the examples never label, as it would otherwise unlearn those."""
    labelled = {mention.type for example in examples for mention in example.mentions}
    if labelled.issuperset(base.architecture.types):
        return list(examples)
    completed = []
    for example, found in zip(examples, Model(base).annotate([each.text for each in examples]), strict=True):
        taken = np.zeros(len(example.text), np.bool_)
        for mention in example.mentions:
            taken[mention.start : mention.end] = True
        added = [each for each in found if each.type not in labelled and not taken[each.start : each.end].any()]
        completed.append(example._replace(mentions=sorted([*example.mentions, *added], key=lambda each: each.start)))
    return completed
