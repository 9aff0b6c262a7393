"""`search`: what the annotations say about one name, or which names are rising."""

from jobs.commands.search.answer import Answer, Trends
from jobs.commands.search.lookup import look_up
from jobs.commands.search.settings import SearchSettings
from jobs.commands.search.trends import find_trends
from jobs.commands.shared.results import Results


def run(settings: SearchSettings) -> Answer | Trends:
    results = Results(settings)
    with results.engine() as engine:
        if settings.entity or settings.name:
            return look_up(engine, results, settings)
        return find_trends(engine, results, settings)
