"""The models that come with the package: a folder for each language."""

from pathlib import Path

from elcore.errors import InputError
from elcore.model_folder import is_model

_FOLDER = Path(__file__).parent


def starter_languages() -> list[str]:
    return sorted(folder.name for folder in _FOLDER.iterdir() if is_model(folder))


def starter(language: str) -> Path:
    """Return the folder of the included model for a language. It finds PER, LOC and ORG."""
    if language not in starter_languages():
        raise InputError(
            f"no starter model for {language!r}; there are starters for {', '.join(starter_languages())}. "
            "Pass a --model that `yearmark distill`, `train` or `convert` made."
        )
    return _FOLDER / language
