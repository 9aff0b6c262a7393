"""The flags that choose a model: a folder, or the starter for a language."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from elcore.errors import InputError
from elcore.model_folder import read_about
from elcore.starters import starter
from jobs.commands.shared.settings import LanguageCode, Settings


class ModelChoice(Settings):
    model: str | None = Field(None, description="The model folder. Default: the starter for --language.")
    language: LanguageCode | None = Field(None, description="Without --model, use the starter for nl, zh or en.")

    @model_validator(mode="after")
    def _check_choice(self) -> Self:
        if not self.model:
            if not self.language:
                raise ValueError("pass --language to use a starter model, or --model.")
            starter(self.language)
        return self

    def model_folder(self) -> Path:
        """Return the model as a local folder."""
        from jobs.storage.publish import local_folder

        if not self.model:
            return starter(str(self.language))
        folder = local_folder(self.model)
        check_language(folder, self.language, self.model)
        return folder


def check_language(folder: Path, language: str | None, name: str) -> None:
    """Refuse a model, which the user calls `name`, if it is for another language than the one asked for."""
    own = read_about(folder)["language"]
    if language and own != language:
        raise InputError(f"{name}: is a model for {own!r}, but --language is {language!r}. Leave --language out.")
