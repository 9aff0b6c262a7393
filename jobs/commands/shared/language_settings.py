"""The flags that choose a tokenizer."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from jobs.commands.shared.settings import LanguageCode, Settings

if TYPE_CHECKING:
    from elcore.text import Tokenizer


class LanguageSettings(Settings):
    language: LanguageCode = Field(description="Language code: nl, zh, en, de or another.")
    segmenter: Literal["rjieba", "jieba"] | None = Field(
        None, description="Chinese word segmenter. Default: rjieba, or jieba with a user dictionary."
    )
    user_dictionary: str | None = Field(None, description="A jieba user dictionary: one word a line, in UTF-8.")

    def tokenizer(self, pretokenized: bool = False) -> "Tokenizer":
        from elcore.formats.files import open_text
        from elcore.text import Tokenizer
        from jobs.storage import local_file

        words: tuple[str, ...] = ()
        if self.user_dictionary:
            with open_text(local_file(self.user_dictionary)) as lines:
                words = tuple(filter(None, map(str.strip, lines)))
        return Tokenizer(self.language, self.segmenter or ("jieba" if words else "rjieba"), words, pretokenized)
