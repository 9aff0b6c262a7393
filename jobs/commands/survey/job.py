"""`yearmark survey`."""

import elcore
from jobs.commands.shared.name_survey import survey_names
from jobs.commands.shared.summary import Summary
from jobs.commands.survey.settings import SurveySettings
from jobs.spark.session import spark_session
from jobs.storage.publish import locally, publish


class SurveySummary(Summary):
    out: str
    model_id: str
    names: int


def run(settings: SurveySettings) -> SurveySummary:
    model = elcore.load(settings.model_folder())
    details = {"settings": settings.model_dump(mode="json")}
    with publish(settings.out, "model", details=details) as staging, locally(staging) as folder:
        model.tagger.name_types = names = survey_names(spark_session(settings.master), settings, model.tagger)
        model.save(folder)
    return SurveySummary(out=settings.out, model_id=model.id, names=len(names.hashes))
