"""Document context: the occurrences of a word in one document tell each other what they are."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from elcore.text import Tokens
from elcore.text.hashing import combine, hash_strings


def width_with_context(n_scores: int) -> int:
    return 2 * n_scores + 2


def share_in_document(outputs: Tensor, tokens: Tokens, read: np.ndarray | slice = slice(None)) -> Tensor:
    """Add to each token's scores a weighted mean of the messages from the same word elsewhere in its document.

    A row of `outputs` holds the token's own scores, its message, and the gates on what it sends and receives.
    There is one for each token that was `read`.
    """
    n_scores = (outputs.shape[1] - 2) // 2
    own, message, gates = outputs.split((n_scores, n_scores, 2), 1)
    send_gate, receive_gate = (0.5 + 0.5 * torch.nn.functional.softsign(gates)).split(1, 1)
    groups, n_groups = _same_word(tokens, read, outputs.device)
    sent = torch.cat((message * send_gate, send_gate), 1)
    received = sent.new_zeros(n_groups, n_scores + 1).index_add(0, groups, sent).index_select(0, groups) - sent
    return own + received[:, :-1] * (receive_gate / (received[:, -1:] + 0.25))


def _same_word(tokens: Tokens, read: np.ndarray | slice, device: torch.device) -> tuple[Tensor, int]:
    """Number the distinct (document, key) pairs. A Chinese character is told apart by its word too."""
    columns = [tokens.document_of_token, hash_strings(tokens.keys)[tokens.forms]]
    if tokens.segmented is not None:
        columns.append(hash_strings(tokens.words.keys)[tokens.words.forms[tokens.word_of_token]])
    hashes = combine(0, *(column[read] for column in columns))
    if device.type == "cuda":  # Which sorts faster than a CPU hashes.
        distinct, groups = torch.from_numpy(hashes.view("int64")).to(device).unique(return_inverse=True)
        return groups, len(distinct)
    encoded = pa.array(hashes).dictionary_encode()
    return torch.from_numpy(encoded.indices.to_numpy().astype("int64")), len(encoded.dictionary)
