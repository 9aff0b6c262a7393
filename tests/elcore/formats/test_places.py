import re
import xml.etree.ElementTree as ET
from collections import defaultdict

import pyarrow as pa
import pytest

from elcore.formats.documents import read_anchored
from elcore.formats.listing import Found, select_files
from elcore.formats.places import place_columns, read_anchors
from elcore.formats.records import WHOLE, ReadOptions
from elcore.formats.streams import open_local

ALTO = """<alto><Layout><Page><TextBlock>
<TextLine><String CONTENT="Aan" HPOS="0" VPOS="0" WIDTH="8" HEIGHT="9"/><SP/>
<String CONTENT="Jan" HPOS="10" VPOS="0" WIDTH="8" HEIGHT="9"/><SP/>
<String CONTENT="Balken-" HPOS="20" VPOS="1" WIDTH="20" HEIGHT="9"/></TextLine>
<TextLine><String CONTENT="ende," HPOS="0" VPOS="12" WIDTH="15" HEIGHT="9"/></TextLine>
</TextBlock></Page></Layout></alto>"""
HOCR = """<div class="ocr_page"><span class="ocr_line"><span class="ocrx_word" title="bbox 0 0 8 9">Aan</span>
<span class="ocrx_word" title="bbox 10 0 18 9; x_wconf 9">Jan</span>
<span class="ocrx_word" title="bbox 20 1 40 10">Balken-</span></span>
<span class="ocr_line" title="bbox 0 12 15 21">ende,</span></div>"""
PAGE = """<PcGts><Page><TextRegion><TextLine>
<Word><Coords points="10,0 18,0 18,9"/><TextEquiv><Unicode>Jan</Unicode></TextEquiv></Word>
<Word><Coords points="20,1 40,10"/><TextEquiv><Unicode>Balken-</Unicode></TextEquiv></Word>
<TextEquiv><Unicode>Aan Jan Balken-</Unicode></TextEquiv></TextLine>
<TextLine><Coords points="0,12 15,21"/><TextEquiv><Unicode>ende,</Unicode></TextEquiv></TextLine>
</TextRegion></Page></PcGts>"""
SUBTITLES = "1\n00:00:01,000 --> 00:00:02,000\nAan\n\n2\n00:59:58,500 --> 00:59:59,000\nJan\n\n"
SUBTITLES += "3\n00:59:59,000 --> 01:00:01,040\nBalkenende,\n"
ON_PAGE = {"boxes": ["10,0,30,10", "0,12,15,9"], "time_start": None, "time_end": None}


def files_in(folder):
    found = [Found(str(path), 0, 0, str(path)) for path in folder.rglob("*") if path.is_file()]
    return list(select_files(str(folder), found).files())


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.xml", ALTO, {"page": "a.xml", **ON_PAGE}),
        ("a.hocr", HOCR, {"page": "a.hocr", **ON_PAGE}),
        ("p.xml", PAGE, {"page": "p.xml", **ON_PAGE}),
        ("a.srt", SUBTITLES, {"page": None, "boxes": None, "time_start": "00:59:58.500", "time_end": "01:00:01.040"}),
    ],
    ids=["alto", "hocr", "page", "subtitles"],
)
def test_a_mention_leads_back_to_its_place(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    (batch,) = read_anchors([(file, WHOLE) for file in files_in(tmp_path)], ReadOptions(), open_local)
    mentions = [{"start": len("Aan "), "end": len("Aan Jan Balkenende")}]
    documents = pa.record_batch({"mentions": [mentions] * 2, "anchors": [batch["anchors"][0].as_py(), None]})
    assert place_columns(documents).to_pylist() == [expected, dict.fromkeys(expected)]


@pytest.mark.parametrize("folder", ["delpher", "anp-radio", "mets-alto"])
def test_published_words_lead_to_the_string_that_spells_them(shared_data, folder):
    root = shared_data / "formats" / folder
    strings = defaultdict(list)
    for path in (path for path in root.rglob("*.xml") if path.name != "didl.xml"):
        for each in ET.parse(path).iterfind(".//{*}String"):
            corner = str(path.relative_to(root)), float(each.get("HPOS")), float(each.get("VPOS"))
            strings[corner].append(re.sub(r"\W", "", each.get("CONTENT")))
    n_words = n_anchored = 0
    for row, anchors in (each for file in files_in(root) for each in read_anchored(file, ReadOptions())):
        for start, end, box in anchors:
            assert any(each in re.sub(r"\W", "", row.text[start:end]) for each in strings[box[:3]])
        n_words, n_anchored = n_words + len(row.text.split()), n_anchored + len(anchors)
    assert n_anchored > 0.99 * n_words
