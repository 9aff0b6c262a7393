"""The model that labels the sample."""

from dataclasses import dataclass
from pathlib import Path

import elcore
from elcore.errors import InputError
from elcore.model import Model
from elcore.model_folder import is_model
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.pretrained import fetch
from elcore.tagger.ready_made import convert
from elcore.text import Tokenizer
from jobs.commands.distill.settings import DistillSettings
from jobs.commands.shared.model_choice import check_language
from jobs.storage import has_scheme
from jobs.storage.publish import local_folder

_REMEDY = "Check the network, or pass --teacher with a model folder or another hub name."


@dataclass(frozen=True)
class Teacher:
    """`model` is None as long as `folder` is in the hub's format."""

    folder: Path
    tokenizer: Tokenizer
    model: Model | None

    @classmethod
    def find(cls, settings: DistillSettings) -> "Teacher":
        name = settings.teacher_name
        is_folder = has_scheme(name) or Path(name).expanduser().exists()
        folder = local_folder(name) if is_folder else fetch(name, _REMEDY, settings.revision)
        if is_model(folder):
            check_language(folder, settings.language, name)
            model = elcore.load(folder)
            return cls(folder, model.tokenizer, model)
        if not settings.language:
            raise InputError(f"{name}: is no Yearmark model, so its language is not known. Pass --language.")
        return cls(folder, Tokenizer(settings.language), None)

    def converted(self, lexicon: Lexicon, scratch: Path) -> tuple[Model, Path]:
        """Return the teacher as a model, with its folder. One in the hub's format is converted into `scratch`."""
        if self.model:
            return self.model, self.folder
        model = Model(convert(self.folder, self.tokenizer, lexicon).tagger)
        model.save(scratch)
        return model, scratch
