"""Mending the faults that the multilingual teacher makes again and again."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from elcore.corpus import Example
from elcore.mentions import Mention

_ARTICLE = re.compile("(de|het|the) ")
_COMPOUND = re.compile(r".+-[a-zë]{4,}|[a-z]{4,}-.+")  # `PVDA-congres`, `kabinet-Kok`
_PORTFOLIO = re.compile(r"\(VEM? ")  # The Chamber's list of a minister's posts, which the teacher cuts at random.
_MAJORITY = 0.6


def cleaned(silver: list[Example], listed: Iterable[tuple[str, str]], countries: Collection[str]) -> list[Example]:
    """Countries become places. Whether a name is a person's follows the majority, in which `listed` names count too.

    The choice between a place and an organization stays the teacher's, as a town may stand for its club.
    """
    kept = [each for each in silver if not _PORTFOLIO.search(each.text)]
    kept = [each._replace(mentions=list(map(_without_article, each.mentions))) for each in kept]
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for name, kind in [*sorted(set(listed)), *((found.text, found.type) for each in kept for found in each.mentions)]:
        votes[name][kind] += 1
        if kind == "PER" and " " in name:
            votes[name.rpartition(" ")[2]][kind] += 1

    def retyped(mention: Mention) -> Mention:
        if mention.text in countries:
            return mention._replace(type="LOC")
        ((commonest, count),) = votes[mention.text].most_common(1)
        is_outvoted = count >= _MAJORITY * votes[mention.text].total() and "PER" in (commonest, mention.type)
        return mention._replace(type=commonest) if is_outvoted else mention

    return [
        each._replace(mentions=[retyped(found) for found in each.mentions if not _is_compound(found)]) for each in kept
    ]


def _without_article(mention: Mention) -> Mention:
    """The teacher's sets disagree on whether `de Cookeilanden` starts at its article. Here it does not."""
    article = _ARTICLE.match(mention.text) if mention.type != "PER" else None
    size = article.end() if article else 0
    return mention._replace(start=mention.start + size, text=mention.text[size:])


def _is_compound(mention: Mention) -> bool:
    return mention.type == "ORG" and " " not in mention.text and bool(_COMPOUND.fullmatch(mention.text))
