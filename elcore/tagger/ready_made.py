"""Making a tagger of a Hugging Face token-classification model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from elcore.corpus.tags import TAG
from elcore.errors import InputError
from elcore.mentions import UNTYPED
from elcore.tagger import lattice, pretrained
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.proof import compare
from elcore.tagger.tagger import Architecture, Pretrained, Tagger
from elcore.tagger.transformer import TransformerEncoder
from elcore.text import Tokenizer

_MIN_AGREEMENT = 0.9
_ANOTHER = "Choose another tagger, or fine-tune its encoder with `train --preset transformer --encoder`."
_NEVER = -1e4
_RARELY = -5.0  # IOB1 and IO models start a mention with I; for a BIO model that is a last resort.
_TAGS_OF_PREFIX = {
    "B": {lattice.BEGIN: 0.0, lattice.SINGLE: 0.0},
    "I": {lattice.INSIDE: 0.0, lattice.END: 0.0, lattice.BEGIN: _RARELY, lattice.SINGLE: _RARELY},
    "M": {lattice.INSIDE: 0.0},
    **{prefix: {lattice.END: 0.0} for prefix in "EL"},
    **{prefix: {lattice.SINGLE: 0.0} for prefix in "SU"},
}


class Converted(NamedTuple):
    tagger: Tagger
    agreement: float  # With the source, on the names in some probe sentences.


def convert(folder: Path, tokenizer: Tokenizer, lexicon: Lexicon) -> Converted:
    """Raise InputError rather than return a tagger that answers otherwise than the model in `folder`."""
    model, loading = pretrained.read_network(
        folder, "AutoModelForTokenClassification", dtype=torch.float32, output_loading_info=True
    )
    labels = [model.config.id2label[index] for index in range(model.config.num_labels)]
    if loading["missing_keys"] or "O" not in labels or not all(map(TAG.fullmatch, labels)):
        raise InputError(
            f"{folder}: not a name tagger; its labels are {', '.join(labels[:6])}, where O, B-PER and the like are "
            "needed. To fine-tune an encoder, use `train --preset transformer --encoder`."
        )
    types = sorted({label[2:] or UNTYPED for label in labels if label != "O"})
    architecture = Architecture("transformer", tuple(types), context=False, n_labels=len(labels))
    tagger = Tagger(
        architecture, tokenizer, lexicon, Pretrained(pretrained.read_splitter(folder), network=model.base_model)
    )
    assert isinstance(tagger.encoder, TransformerEncoder)
    tagger.encoder.output.load_state_dict(_classifier(model, tagger.encoder.output, folder))
    tagger.encoder.tag_columns = _tag_columns(labels, types)
    tagger.eval()
    agreeing, counted = compare(model, pretrained.read_tokenizer(folder), tagger.encoder, tokenizer)
    if agreeing < _MIN_AGREEMENT * counted:
        raise InputError(
            f"{folder}: once converted, this {model.config.model_type} model gives its own label to only {agreeing} "
            f"of {counted} probe words. {_ANOTHER}"
        )
    return Converted(tagger, agreeing / counted)


def _classifier(model: Any, output: nn.Linear, folder: Path) -> dict[str, Tensor]:
    layer = getattr(model, "classifier", None)
    if not isinstance(layer, nn.Linear) or layer.weight.shape != output.weight.shape:
        raise InputError(f"{folder}: this {model.config.model_type} model does not end in one linear layer. {_ANOTHER}")
    return {"bias": torch.zeros(layer.out_features), **layer.state_dict()}


def _tag_columns(labels: Sequence[str], types: Sequence[str]) -> Tensor:
    """Return what each BIOES tag pays to take the score of each of the model's labels."""
    columns = torch.full((4 * len(types) + 1, len(labels)), _NEVER)
    for column, label in enumerate(labels):
        if label == "O":
            columns[0, column] = 0
        else:
            for kind, penalty in _TAGS_OF_PREFIX[label[0]].items():
                columns[4 * types.index(label[2:] or UNTYPED) + kind, column] = penalty
    return columns
