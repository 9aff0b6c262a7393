"""The flags that give a model a KB, alias statistics and rules for one run."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from jobs.commands.shared.model_choice import ModelChoice
from jobs.storage import locate

TextDate = Annotated[
    str | None, Field(pattern=r"^\d{4}(-\d\d){0,2}$", description="The text's date: 1995 or 1995-06-30.")
]


class ModelWithAdditions(ModelChoice):
    kb: str | None = Field(None, description="The output of `kb`, to link to in place of the model's own.")
    aliases: str | None = Field(None, description="The output of `aliases` for that KB.")
    rules: str | None = Field(None, description="A CSV file of an editor's rules, which win over the model.")
    min_link_score: float | None = Field(
        None, ge=0, le=1, description="Leave out links that are less probable. Default: the model's own limit."
    )

    @model_validator(mode="after")
    def _check_additions(self) -> Self:
        if self.aliases and not self.kb:
            raise ValueError("--aliases needs the --kb that they were counted for.")
        return self

    def additions(self) -> dict[str, Any]:
        """Return those arguments of `elcore.load` that are given, with local paths."""
        from jobs.storage.publish import local_folder

        given: dict[str, Any] = {name: local_folder(path) for name in ("kb", "aliases") for path in self.paths(name)}
        if self.rules:
            fs, path = locate(self.rules)
            given["rules"] = fs.download(path)
        return given if self.min_link_score is None else given | {"min_link_score": self.min_link_score}
