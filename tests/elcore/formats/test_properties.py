"""Whatever the layout, every letter comes out once; whatever the damage, a file gives documents or rejects."""

import os
import random
import re
import shutil
from collections import Counter
from contextlib import suppress
from html import escape
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elcore.corpus import read_examples
from elcore.errors import InputError
from elcore.formats.documents import read_anchored
from elcore.formats.listing import Found, select_files
from elcore.formats.records import ReadOptions
from elcore.kb.authority_lists import Columns
from elcore.kb.mediawiki import PAGE_END, parse_page
from elcore.kb.sources import read_source, source_format
from elcore.kb.wikidata import parse_item

TESTS = Path(__file__).parents[2]
N_MUTATIONS = int(os.environ.get("YEARMARK_MUTATIONS", "15"))
WORDS = st.builds(str.__add__, st.text("abAB北é<&.", min_size=1, max_size=3), st.sampled_from(["", "", "-", "¬", "⸗"]))
BLOCKS = st.lists(st.lists(st.lists(WORDS, min_size=1, max_size=3), min_size=1, max_size=3), min_size=1, max_size=3)
CUE = "#\n00:0#:01,000 --> 00:0#:02,000\n{}\n"
QUICK = settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))


def written(blocks, block, line, word):
    def as_line(words):
        return line.format("".join(word.format(escape(each)) for each in words))

    return "".join(block.format("".join(map(as_line, lines))) for lines in blocks)


@QUICK
@given(BLOCKS)
def test_every_format_gives_the_same_letters_in_order(read, blocks):
    alto = written(blocks, "<TextBlock>{}</TextBlock>", "<TextLine>{}</TextLine>", '<String CONTENT="{}"/><SP/>')
    text = "<Word><TextEquiv><Unicode>{}</Unicode></TextEquiv></Word>"
    page = written(blocks, "<TextRegion>{}</TextRegion>", "<TextLine>{}</TextLine>", text)
    hocr = written(blocks, "<p>{}</p>", '<span class="ocr_line">{}</span>', '<span class="ocrx_word">{}</span> ')
    prose = written(blocks, "<p>{}</p>", "{}", "<x>{}</x> ")
    files = {
        "1.xml": f"<alto><Layout>{alto}</Layout></alto>",
        "2.xml": f"<PcGts><Page>{page}</Page></PcGts>",
        "3.hocr": f'<div class="ocr_page">{hocr}</div>',
        "4.xml": f"<TEI><text>{written(blocks, '<p>{}</p>', '{}<lb/>', '<hi>{}</hi> ')}</text></TEI>",
        "5.srt": "".join(
            written([each], CUE.replace("#", str(n)), "{}\n", "<i>{}</i> ") for n, each in enumerate(blocks)
        ),
        "6.xml": f"<nitf><body>{prose}</body></nitf>",
        "7.xml": f"<NewsML><NewsItem><ContentItem><DataContent>{prose}</DataContent></ContentItem></NewsItem></NewsML>",
    }
    rows = read(files)
    expected = re.sub(r"\W", "", "".join(word for block in blocks for line in block for word in line))
    assert [re.sub(r"\W", "", row.text) for row in rows] == [expected] * len(files)
    assert rows[0].text == rows[1].text == rows[2].text


@QUICK
@given(st.lists(st.tuples(WORDS, st.sampled_from(["", "HypPart1", "HypPart2"]), st.booleans())))
def test_no_marks_on_halves_make_alto_lose_a_letter(read, words):
    strings = (
        f'<String CONTENT="{escape(word)}" SUBS_TYPE="{mark}"/>' + "</TextLine><TextLine>" * ends_line
        for word, mark, ends_line in words
    )
    (row,) = read({"a.xml": f"<alto><Layout><TextLine>{''.join(strings)}</TextLine></Layout></alto>"})
    assert Counter(re.findall(r"\w", row.text)) == Counter(re.findall(r"\w", "".join(word for word, _, _ in words)))


def mutations(content, seed):
    """Yield damaged copies: pieces such as tags, strings and cells are dropped, doubled, swapped or replaced."""
    dice = random.Random(seed)
    pieces = re.findall(rb'(?s)"[^"<]*"|<[^<>"]*>|\w+|.', content)
    odd = [b'""', b"null", b"[]", b"{}", b"[[1]]", b"-1", b"1e999", b'"-"', b"\xff", b"\t", b"\n", b" ", b"true", b"O"]
    for _ in range(N_MUTATIONS):
        damaged = pieces.copy()
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(len(pieces))
            damaged[at] = dice.choice([b"", damaged[at] * 2, dice.choice(pieces), dice.choice(odd), dice.choice(odd)])
        yield b"".join(damaged)


def samples(folder):
    return sorted(str(path.relative_to(TESTS)) for path in (TESTS / folder).rglob("*") if path.is_file())


def damaged_copies(sample, tmp_path):
    """Yield the path of a damaged copy, with the files that belong to it whole."""
    source = TESTS / sample
    if not source.parent.name.endswith("cases"):
        shutil.copytree(source.parent, tmp_path, dirs_exist_ok=True)
    for content in mutations(source.read_bytes(), sample):
        (tmp_path / source.name).write_bytes(content)
        yield tmp_path / source.name


def rows_under(folder):
    found = [Found(str(path), 0, 0, str(path)) for path in folder.rglob("*") if path.is_file()]
    return [each for file in select_files(str(folder), found).files() for each in read_anchored(file, ReadOptions())]


@pytest.mark.parametrize("sample", samples("elcore/formats/cases"))
def test_a_damaged_archive_file_gives_documents_or_rejects(sample, tmp_path):
    for _ in damaged_copies(sample, tmp_path):
        for row, anchors in rows_under(tmp_path):
            assert (row.text is None) == (row.reason is not None)
            assert all(0 <= start <= end <= len(row.text) for start, end, _ in anchors)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_a_damaged_bundle_gives_documents_or_rejects(kind, tmp_path):
    path = Path(shutil.make_archive(tmp_path / "a", kind, TESTS / "elcore/formats/cases/delpher"))
    whole, dice = path.read_bytes(), random.Random(kind)
    for _ in range(4 * N_MUTATIONS):
        at = dice.randrange(len(whole))
        path.write_bytes(whole[:at] + dice.randbytes(2) + whole[at + 2 :])
        assert all((row.text is None) == (row.reason is not None) for row, _ in rows_under(tmp_path))


@pytest.mark.parametrize("sample", samples("elcore/corpus/cases"))
def test_a_damaged_labelled_file_is_read_or_refused(sample, tmp_path):
    for path in damaged_copies(sample, tmp_path):
        with suppress(InputError):
            assert all(
                text[each.start : each.end] == each.text for _, text, found, *_ in read_examples(path) for each in found
            )


@pytest.mark.parametrize("sample", samples("jobs/kb_cases"))
def test_a_damaged_source_of_a_kb_is_read_or_refused(sample, tmp_path):
    for path in damaged_copies(sample, tmp_path):
        with suppress(InputError):
            kind = source_format(path, "utf-8")
            if kind == "mediawiki":
                for page in filter(None, map(parse_page, path.read_text().split(PAGE_END))):
                    assert all(
                        page["text"].startswith(link["mention"], link["offset"]) for link in page.get("links", ())
                    )
            elif kind == "wikidata":
                assert "skipped" in parse_item(path.read_text(), "nl")
            else:
                assert all(read_source(path, kind, "utf-8", Columns())["entity_id"].to_pylist())
