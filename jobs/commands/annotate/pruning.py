"""What `--prune` may remove."""

import math

from elcore.errors import InputError
from jobs.annotations.years import label
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Fate, Plan
from jobs.commands.shared.summary import progress

FEW = 10
"""So many documents may always go, if at least as many stay."""
SHARE_OF_A_YEAR = 0.5
"""A year that loses more than this is suspect, however small it is beside the archive."""


def years_to_prune(night: Night, plan: Plan | None) -> set[int]:
    """Return the years whose absent documents go. Raise InputError if they are too many."""
    if not night.settings.prune:
        return set()
    _say_what_is_held(night, plan)
    absent = {year: plan.absent(year) for year in plan.years & night.prunable} if plan else {}
    sizes = {year: night.published[year].get("documents", 0) for year in night.allowed(night.published)}
    allowed_share, n_absent, n_published = night.settings.max_pruned, sum(absent.values()), sum(sizes.values())
    is_few = n_absent <= min(FEW, n_published / 2)
    if allowed_share < 1 and not is_few and n_absent > allowed_share * n_published:
        raise _refusal(night, n_absent, n_published, "that are published")
    for year, count in sorted(absent.items()):
        if allowed_share < 1 and count > max(FEW, max(SHARE_OF_A_YEAR, allowed_share) * sizes[year]):
            raise _refusal(night, count, sizes[year], f"of {label(year)}")
    return {year for year, count in absent.items() if count}


def _refusal(night: Night, count: int, total: int, which: str) -> InputError:
    outcome = "remove them all" if count >= total else "remove them"
    percentage = min(100, math.ceil(100 * count / max(1, total)))
    return InputError(
        f"{night.settings.archive}: lacks {count:,} of the {total:,} documents {which}, so --prune would {outcome}. "
        "Nothing was changed. Check that all folders are mounted, all files are whole, and --years and the field "
        f"options are right. If the documents should go, add --max-pruned {percentage}%."
    )


def _say_what_is_held(night: Night, plan: Plan | None) -> None:
    given = night.keys.inputs.given
    n_held = plan.total(Fate.HELD) if plan else 0
    held = [f"{n_held:,} documents"] if n_held else []
    held += [label(year) for year in sorted(night.allowed(night.doubted))]
    if held:
        damaged = given["path"].filter(given["damaged"])[:3].to_pylist()
        progress(
            f"Not pruning {', '.join(held)}: repair or remove the empty or unreadable parts of {', '.join(damaged)}."
        )
