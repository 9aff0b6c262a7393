import re

from elcore.text import Tokenizer
from elcore.training.layouts import Layouts, joined, sentences_of
from elcore.training.silver import as_documents, hold_out

DOCUMENT = joined(["Zo sprak ", ("Marco Van Hees", "PER"), " in ", ("Gent", "LOC"), ". De ", ("VRT", "ORG"), " kwam."])


def marked(example):
    text = example.text
    for each in reversed(example.mentions):
        assert text[each.start : each.end] == each.text
        text = f"{text[: each.start]}[{each.text} {each.type}]{text[each.end :]}"
    return text


def test_layouts_are_made_of_the_corpus_s_names():
    made = "\n".join(map(marked, Layouts(sentences_of([DOCUMENT], Tokenizer("nl")), "nl", 0).make(200)))
    for pattern in (
        r"^\[GENT LOC\] - De \[VRT ORG\] kwam\.$",
        r"^\[Van Hees Marco PER\], \[Van Hees Marco PER\], ",
        r"^\[VRT ORG\] kwam$",
        r"\[Gent aan den Gent LOC\]",
        r"\[V\d+ ORG\]",
    ):
        assert re.search(pattern, made, re.MULTILINE), pattern


def test_a_headline_without_names_opens_with_a_common_word():
    sentence = joined(["De winsten dalen bij ", ("Barco", "ORG"), "."])
    made = set(map(marked, Layouts([sentence], "nl", 0).make(50)))
    assert "Winsten\n\nWinsten dalen bij\n\nDe winsten dalen bij [Barco ORG]." in made


def test_other_types_get_no_datelines_or_roll_calls():
    sentence = joined(["Hij nam ", ("Acetyl Salicyl", "DRUG"), " in."])
    made = {each.text.partition("\n")[0] for each in Layouts([sentence], "nl", 0).make(50)}
    assert made == {"Acetyl Salicyl in", sentence.text}


def test_sentences_about_one_name_share_a_document_and_none_is_lost():
    names = [f"Club {number}" for number in range(40)]
    sentences = [joined([(name, "ORG"), f" won {score}."]) for score in range(4) for name in names]
    learned, held_out = hold_out(sentences)
    assert len(held_out) == 16 and sorted(learned + held_out) == sorted(sentences)
    documents = as_documents(sentences)
    assert sorted("".join(map(marked, documents)).split("\n\n")[:-1]) == sorted(map(marked, sentences))
    assert all(len({mention.text for mention in each.mentions}) == 4 for each in documents)
