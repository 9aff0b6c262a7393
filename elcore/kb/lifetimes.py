"""The years in which an entity ended and held office, read from its facts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.entities import facts_named
from elcore.kb.index import column

NEVER = 9999
_ENDED = (
    "until|died|deceased|dod|death|death.?(date|year)|(date|year).of.death|dissolved.*|abolished|overleden|gestorven"
    "|sterf(datum|jaar)|overlijdensdatum|datum.van.overlijden|opgeheven|opheffingsdatum|sterbedatum|gestorben|aufgelöst"
    "|(逝世|去世|死亡|解散)(日期|时间)"
)
_TERM_START = (
    r"(term|office|mandate).?(start|from)\d*|in.office.(from|since)|took.office|start(.?(date|year))?"
    "|aangetreden|begin(datum)?|ambtsbegin|amtsantritt|(就任|上任)(日期|时间)"
)
_TERM_END = (
    r"(term|office|mandate).?(end|until|to)\d*|in.office.(until|to)|left.office|end(.?(date|year))?"
    "|afgetreden|einde?(datum)?|ambtseinde|amtsende|(卸任|离任)(日期|时间)"
)
_YEAR = r"^(?:[^-前].*?\D|[^-前\d])??(?P<year>\d{4})(?:\d{4})?(?:\D|$)"
_TERM = r"^.{1,100}\((?P<start>\d{4}) ?[-–] ?(?P<end>\d{4})?\)$"  # Such as "Prime Minister (1994-2002)".


def lifetimes(entities: pa.Table) -> dict[str, np.ndarray]:
    """Return each entity's `until`, `office_from` and `office_until`. A year that is not stated excludes nothing."""
    facts = column(entities, "facts")
    owners, values = pc.list_parent_indices(facts).to_numpy(), facts.flatten().field("object")
    ended, *terms = (_dated(*named, _YEAR, "year") for named in facts_named(entities, (_ENDED, _TERM_START, _TERM_END)))
    bracketed = np.flatnonzero(pc.ends_with(values, ")"))
    term_starts, term_ends = (
        np.hstack((stated, _dated(owners[bracketed], values.take(bracketed), _TERM, part)))
        for stated, part in zip(terms, ("start", "end"), strict=True)
    )
    size = entities.num_rows
    still_in_office = np.bincount(term_starts[0], minlength=size) > np.bincount(term_ends[0], minlength=size)
    return {
        "until": _by_entity(np.maximum, ended, size, unstated=NEVER),
        "office_from": _by_entity(np.minimum, term_starts, size, unstated=0),
        "office_until": np.where(still_in_office, NEVER, _by_entity(np.maximum, term_ends, size, unstated=NEVER)),
    }


def _dated(owners: np.ndarray, values: pa.Array, pattern: str, group: str) -> np.ndarray:
    """Return [2, dates]: the owner and the year of each value in which that group of the pattern finds one."""
    years = pc.struct_field(pc.extract_regex(values, pattern), group).fill_null("")
    found = np.flatnonzero(pc.not_equal(years, ""))
    return np.stack((owners[found], years.take(found).cast(pa.int64()).to_numpy()))


def _by_entity(choose: np.ufunc, dated: np.ndarray, size: int, unstated: int) -> np.ndarray:
    owners, years = dated
    chosen = np.full(size, unstated, np.int16)
    chosen[owners] = years
    choose.at(chosen, owners, years.astype(np.int16))
    return chosen
