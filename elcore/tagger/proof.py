"""Checking that a converted model answers as its source does."""

from typing import Any

import numpy as np
import torch

from elcore.tagger.transformer import TransformerEncoder
from elcore.text import Tokenizer

_PROBES = {
    "en": (
        "Angela Merkel met Guy Verhofstadt in New York on Monday",
        "The board of Philips sent two engineers from Eindhoven to Ouagadougou",
        "According to Reuters the United Nations will ask Nelson Mandela to visit Rwanda and Burundi",
    ),
    "nl": (
        "Gisteren sprak Mark Rutte in Den Haag met Ursula von der Leyen",
        "Volgens de Volkskrant verkoopt Philips zijn fabriek in Turnhout aan Siemens",
        "Anderlecht verloor in Rotterdam van Feyenoord ondanks een doelpunt van Lukaku",
    ),
    "de": (
        "Angela Merkel traf in Brüssel den Präsidenten Emmanuel Macron",
        "Laut Reuters baut Siemens ein Werk zwischen Leipzig und Dresden",
    ),
    "zh": (
        "姚明在上海会见了国际奥委会主席巴赫。",
        "新华社报道，华为将在深圳和德国建立研究中心。",
        "鲁迅曾在北京大学任教。",
    ),
}
_MAX_DISTANCE = 0.25  # The share of a token's probability that may lie on other labels than in the source.


@torch.no_grad()
def compare(source: Any, its_tokenizer: Any, encoder: TransformerEncoder, tokenizer: Tokenizer) -> tuple[int, int]:
    """Return on how many probe tokens the two agree, and how many count: those that either takes for a name.

    The source reads each probe with its own tokenizer. If neither finds a name, all tokens count.
    """
    theirs, ours = [], []
    for text in _PROBES.get(tokenizer.language, _PROBES["en"]):
        tokens = tokenizer([text])
        pieces = its_tokenizer(text, return_offsets_mapping=True, return_special_tokens_mask=True, return_tensors="pt")
        logits = source(input_ids=pieces["input_ids"], attention_mask=pieces["attention_mask"]).logits[0]
        in_text = np.flatnonzero(pieces["special_tokens_mask"][0] == 0)
        piece_ends = pieces["offset_mapping"][0, in_text, 1].numpy()
        first_pieces = piece_ends.searchsorted(tokens.starts, side="right").clip(max=len(in_text) - 1)
        theirs.append(logits[in_text[first_pieces]].float().softmax(1))
        ours.append(encoder.label_scores(tokens).softmax(1))
    expected, found = torch.cat(theirs), torch.cat(ours)
    outside = list(source.config.id2label.values()).index("O")
    counts = (expected.argmax(1) != outside) | (found.argmax(1) != outside)
    counts |= ~counts.any()
    agrees = (expected - found).abs().sum(1) / 2 <= _MAX_DISTANCE
    return int((agrees & counts).sum()), int(counts.sum())
