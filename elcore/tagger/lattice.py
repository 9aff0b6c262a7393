"""Viterbi and forward-backward over BIOES tags.

Tag 0 is O; type t has tags 4t+1 to 4t+4 for B, I, E and S. `transitions[a, b]` scores b after a, and is minus
infinity where that is impossible. A sentence behaves as if an O stood before and after it.
"""

import numpy as np

from elcore.jit import kernel

BEGIN, INSIDE, END, SINGLE = range(1, 5)


def allowed_transitions(n_types: int) -> np.ndarray:
    tags = np.arange(4 * n_types + 1)
    kind, of_type = np.where(tags > 0, (tags - 1) % 4 + 1, 0), (tags - 1) // 4
    is_open, continues = np.isin(kind, (BEGIN, INSIDE)), np.isin(kind, (INSIDE, END))
    return np.where(is_open[:, None], continues & (of_type[:, None] == of_type), ~continues)


@kernel
def viterbi(scores: np.ndarray, transitions: np.ndarray, sentences: np.ndarray) -> np.ndarray:
    """Return the best tag of each token. Ties go to the lower tag."""
    n_tags = scores.shape[1]
    tags = np.zeros(len(scores), np.int64)
    best = np.empty((np.diff(sentences).max(), n_tags), np.float32)
    # Changing a tag to O costs at most this much in transitions, so O wins any sentence that it leads by more.
    finite = transitions.ravel()[np.isfinite(transitions.ravel())]
    margin = 2 * (finite.max() - transitions[0, 0])
    for sentence in range(len(sentences) - 1):
        first, length = sentences[sentence], sentences[sentence + 1] - sentences[sentence]
        rivals = 0
        for token in range(first, first + length):
            for tag in range(1, n_tags):
                rivals += scores[token, tag] + margin > scores[token, 0]
        if not rivals:
            continue
        for step in range(length):
            for tag in range(n_tags):
                best[step, tag] = -np.inf if step else transitions[0, tag]
            for previous in range(n_tags if step else 0):
                before = best[step - 1, previous]
                for tag in range(n_tags):
                    through = before + transitions[previous, tag]
                    best[step, tag] = through if through > best[step, tag] else best[step, tag]
            for tag in range(n_tags):
                best[step, tag] += scores[first + step, tag]
        following = 0
        for step in range(length - 1, -1, -1):
            chosen, highest = 0, best[step, 0] + transitions[0, following]
            for tag in range(1, n_tags):
                through = best[step, tag] + transitions[tag, following]
                if through > highest:
                    chosen, highest = tag, through
            tags[first + step] = following = chosen
    return tags


@kernel
def _sweep(
    scores: np.ndarray, weights: np.ndarray, emitted: np.ndarray, alpha: np.ndarray, beta: np.ndarray, norms: np.ndarray
) -> float:
    """Fill the scaled tables of one sentence, so that `alpha * beta` is each tag's probability. Return log Z."""
    length, n_tags = scores.shape
    log_z = 0.0
    for step in range(length):
        highest = scores[step].max()
        for tag in range(n_tags):
            emitted[step, tag] = np.exp(max(scores[step, tag] - highest, np.float32(-80)))
            alpha[step, tag] = 0.0 if step else weights[0, tag]
        for previous in range(n_tags if step else 0):
            before = alpha[step - 1, previous]
            for tag in range(n_tags):
                alpha[step, tag] += before * weights[previous, tag]
        total = 0.0
        for tag in range(n_tags):
            alpha[step, tag] *= emitted[step, tag]
            total += alpha[step, tag] * (weights[tag, 0] if step == length - 1 else 1.0)
        for tag in range(n_tags):
            alpha[step, tag] /= total
        norms[step] = total
        log_z += np.log(total) + highest
    beta[length - 1] = weights[:, 0]
    for step in range(length - 2, -1, -1):
        for tag in range(n_tags):
            total = 0.0
            for following in range(n_tags):
                total += weights[tag, following] * emitted[step + 1, following] * beta[step + 1, following]
            beta[step, tag] = total / norms[step + 1]
    return log_z


@kernel
def _workspace(sentences: np.ndarray, n_tags: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    longest = np.diff(sentences).max()
    return np.empty((longest, n_tags)), np.empty((longest, n_tags)), np.empty((longest, n_tags)), np.empty(longest)


@kernel
def expectations(
    scores: np.ndarray, weights: np.ndarray, sentences: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the summed log Z and its gradients: the expected count of each tag at each token, and of each transition.

    `weights` is `exp(transitions)`.
    """
    n_tags = scores.shape[1]
    emitted, alpha, beta, norms = _workspace(sentences, n_tags)
    tag_counts, pair_counts, log_z = np.empty_like(scores), np.zeros((n_tags, n_tags)), 0.0
    for sentence in range(len(sentences) - 1):
        first, stop = sentences[sentence], sentences[sentence + 1]
        log_z += _sweep(scores[first:stop], weights, emitted, alpha, beta, norms)
        for step in range(stop - first):
            for tag in range(n_tags):
                tag_counts[first + step, tag] = alpha[step, tag] * beta[step, tag]
            for previous in range(n_tags if step else 0):
                before = alpha[step - 1, previous] / norms[step]
                for tag in range(n_tags):
                    pair_counts[previous, tag] += before * weights[previous, tag] * emitted[step, tag] * beta[step, tag]
        for tag in range(n_tags):
            pair_counts[0, tag] += tag_counts[first, tag]
            pair_counts[tag, 0] += tag_counts[stop - 1, tag]
    return log_z, tag_counts, pair_counts


@kernel
def path_probabilities(
    scores: np.ndarray,
    weights: np.ndarray,
    sentences: np.ndarray,
    tags: np.ndarray,
    firsts: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """Return, for ordered spans, the probability that the tokens of each have exactly their `tags`."""
    emitted, alpha, beta, norms = _workspace(sentences, scores.shape[1])
    probabilities = np.empty(len(firsts), np.float32)
    sentence, origin = -1, 0
    for span in range(len(firsts)):
        if firsts[span] >= sentences[sentence + 1]:
            while firsts[span] >= sentences[sentence + 1]:
                sentence += 1
            origin = sentences[sentence]
            _sweep(scores[origin : sentences[sentence + 1]], weights, emitted, alpha, beta, norms)
        first, last = firsts[span], stops[span] - 1
        value = alpha[first - origin, tags[first]] * beta[last - origin, tags[last]]
        for token in range(first + 1, last + 1):
            value *= (
                weights[tags[token - 1], tags[token]] * emitted[token - origin, tags[token]] / norms[token - origin]
            )
        probabilities[span] = value
    return probabilities
