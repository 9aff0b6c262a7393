"""Files as libraries, agencies and broadcasters deliver them."""

import re
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")
DELPHER = "delpher/1860/03/25/DDD_ddd_000000001_mpeg21"
SENTENCE = "Wim Kok sprak in Gent."


def case(prefix):
    paths = (path for path in CASES.rglob("*") if path.is_file())
    files = {str(path.relative_to(CASES)): path.read_text("utf-8") for path in paths}
    return {name: content for name, content in files.items() if name.startswith(prefix)}


def letters(texts):
    return Counter(filter(str.isalnum, "".join(texts)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("alto-double-hyphen.xml", "Er reiste nach Magdeburg und Königsberg."),
        ("alto-halves-apart.xml", "Hij ging naar Amsterdam\n\nSpinoza schreef dit.\n\nen bleef."),
        ("alto-hyphen-between-blocks.xml", "Hij ging naar Rotterdam en bleef."),
        ("alto-reading-order.xml", "Eerste stuk.\n\nTweede stuk."),
        ("g2-custom-inline-tag.xml", "De directeur van Philips sprak in Gent."),
        ("journaal_20010325.srt", "Vandaag sprak premier Jan Peter Balkenende in Gent."),
        ("nitf-lead-twice.xml", "Koch Speaks\n\nEdward Koch spoke in Albany.\n\nHe left."),
        ("page.hocr", "Wim Kok"),
        ("page.xml", SENTENCE),
        ("tei.xml", SENTENCE),
    ],
)
def test_the_text_of_a_file(read, name, text):
    assert [row.text for row in read(case(name))] == [text]


@pytest.mark.parametrize(
    ("name", "date", "ids"),
    [
        ("delpher", "1860-03-25", ["ddd:000000001:mpeg21:a0001", "ddd:000000001:mpeg21:a0002"]),
        ("mets-named", "1860-03-25", [f"mets-named-manifest/manifest.xml#a{n}" for n in (1, 2)]),
        ("ndnp", "1878-01-03", ["ndnp/sn00000001/1878010301/1878010301.xml#f"]),
        ("newsml-1.2", "2001-03-25", ["urn:newsml:example.org:20010325:n1:1"]),
        ("tei", "2001-03-25", ["tei.xml"]),
    ],
)
def test_ids_and_dates(read, name, date, ids):
    assert [(row.id, row.date, row.reason) for row in read(case(name))] == [(id, date, None) for id in ids]


def test_a_later_version_sorts_later(read):
    assert max(read(case("g2-versions")), key=lambda row: row.revision).text == "Tekst van versie 10."
    (first,) = case("newsml-1.2").values()
    old, new = read({"1.xml": first, "2.xml": first.replace("n1:1<", "n1:10<")})
    assert (old.id, old.revision < new.revision, old.text) == (new.id, True, f"Kok in Gent\n\n{SENTENCE}")


def test_newsml_1_takes_one_of_equivalents_and_all_complements(read):
    def item(text):
        return f"<ContentItem><DataContent>{text}</DataContent></ContentItem>"

    headline = "<NewsLines><HeadLine>Kop</HeadLine></NewsLines>"
    news = f"""<NewsML><NewsItem><NewsComponent>{headline}
    <NewsComponent EquivalentsList="yes">{headline}{item("<p>Een</p><p>Twee</p>")}{item("Een Twee")}</NewsComponent>
    {item("&lt;p>Drie&lt;/p>")}<ContentItem><Encoding><DataContent>AAAA</DataContent></Encoding></ContentItem>
    </NewsComponent></NewsItem></NewsML>"""
    assert read({"a.xml": news})[0].text == "Kop\n\nEen\n\nTwee\n\nDrie"


def test_a_lead_that_says_something_else_stays(read):
    nitf = """<nitf><body><body.head><hedline><hl1>Kop</hl1><hl2>Kop</hl2></hedline><abstract><p>Kort.</p></abstract>
    </body.head><block class="online_lead_paragraph"><p>Een</p></block>
    <block class="full_text"><p>LEAD: Een twee.</p><p>Een twee.</p><p>Ja.</p><p>Ja.</p></block></body></nitf>"""
    assert read({"a.xml": nitf})[0].text == "Kop\n\nKort.\n\nEen twee.\n\nJa.\n\nJa."


def test_a_delpher_issue_with_files_missing(read):
    files = case("delpher")
    whole = [(row.id, row.date, row.text) for row in read(files)]
    articles = {name: content for name, content in files.items() if "articletext" in name}
    assert [(row.id, row.date, row.text) for row in read(articles)] == whole
    del files[f"{DELPHER}/DDD_000000001_0001_articletext.xml"]
    article, reject = read(files)
    assert (article.id, article.date, article.text) == whole[1]
    assert "a0001" in reject.raw
    del files[f"{DELPHER}/DDD_000000001_0002_articletext.xml"]
    assert [row.text for row in read(files) if row.text] == ["Thorbecke sprak in Zwolle.\n\nStorm op Texel."]


def test_only_an_undeclared_prefix_is_forgiven(read):
    files = case("delpher")
    didl = files[f"{DELPHER}/didl.xml"].replace("<dc:date>", '<x:a y:b="c"/>' * 200 + "<dc:date>")
    assert [row.date for row in read(files | {f"{DELPHER}/didl.xml": didl})] == ["1860-03-25"] * 2
    assert "well-formed" in read({"didl.xml": didl[:-20]})[0].reason


def test_a_batch_of_chronicling_america_gives_each_page_once(read):
    files = case("ndnp")
    issue = "ndnp/sn00000001/1878010301/1878010301"
    more = {f"{issue}_1.xml": files[f"{issue}.xml"], "ndnp/batch.xml": '<batch xmlns="http://www.loc.gov/ndnp"/>'}
    assert [row[:4] for row in read(files | more)] == [row[:4] for row in read(files)]


def test_the_bnf_has_its_articles_in_a_second_file(read):
    manifest, page = (case(f"mets-named-manifest/{name}").popitem()[1] for name in ("manifest", "ocr"))
    files = {
        "1/manifest.xml": re.sub("<structMap.*</structMap>", "", manifest),
        "1/toc/T1.xml": manifest.replace("ocr/", "../ocr/"),
        "1/ocr/p1.xml": page,
    }
    assert [(row.id, row.date) for row in read(files)] == [(f"1/toc/T1.xml#a{n}", "1860-03-25") for n in (1, 2)]


def test_page_xml_follows_its_reading_order_and_gives_text_once(read):
    def text(content, index=1):
        return f'<TextEquiv index="{index}"><Unicode>{content}</Unicode></TextEquiv>'

    page = f"""<PcGts><Page><ReadingOrder><OrderedGroup>
    <RegionRefIndexed index="10" regionRef="a"/><RegionRefIndexed index="9" regionRef="b"/>
    </OrderedGroup></ReadingOrder>
    <TextRegion id="c">{text("Rest")}</TextRegion>
    <TextRegion id="a"><TextLine><Word>{text("dam")}</Word></TextLine>
    <TextLine><Word>{text("x")}</Word>{text("fout", 2)}{text("In Amster¬")}</TextLine>{text("In Amster¬&#10;dam")}
    </TextRegion><TableRegion id="b"><TableCell><TextLine>{text("Kop")}</TextLine></TableCell></TableRegion>
    </Page></PcGts>"""
    assert read({"a.xml": page})[0].text == "Kop\n\nIn Amsterdam\n\nRest"


def test_hocr_with_and_without_words(read):
    page = """<!DOCTYPE html><title>x</title><div class='ocr_page'><p class='ocr_par'>
    <span class='ocr_header'>In Li<em>è</em>ge en Amster-</span><br><span class='ocr_line'>
    <span class='ocrx_word'><strong>dam</strong></span><span class='ocrx_word'> <span class='ocrx_cinfo'>n</span>
    <span class='ocrx_cinfo'>u</span></span></span></p><p class='ocr_par'>Slot</p></div>"""
    assert read({"a.html": page})[0].text == "In Liège en Amsterdam nu\n\nSlot"
    assert "not hOCR" in read({"a.html": "<p>Gent</p>"})[0].reason


def test_tei_keeps_sentences_whole(read):
    corpus = """<teiCorpus xmlns="http://www.tei-c.org/ns/1.0"><TEI xml:id="a"><teiHeader><fileDesc>
    <publicationStmt><date>2020</date></publicationStmt><sourceDesc><date when="1860-03"/></sourceDesc></fileDesc>
    </teiHeader><text><body><head>Kop</head><p><persName><forename>Wim</forename><surname>Kok</surname></persName><note>
    Premier.</note> las <title>Trouw</title> in Amster-<lb/><fw>12</fw>dam en Rotter <lb break="no"/>dam, <choice>
    <abbr>blz.</abbr> <expan>bladzijde</expan> </choice><lb/>3.</p></body></text></TEI>
    <TEI><text><u><s><w join="right">Ja</w> <pc>.</pc></s></u></text></TEI></teiCorpus>"""
    assert [(row.id, row.date, row.text) for row in read({"c.xml": corpus})] == [
        ("c.xml#a", "1860-03", "Kop\n\nWim Kok las Trouw in Amsterdam en Rotterdam, bladzijde 3.\n\nPremier.\n\n12"),
        ("c.xml#2", None, "Ja."),
    ]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<text/><sourceDoc><zone><line>In Amster-</line><line>dam</line></zone></sourceDoc>", "In Amsterdam"),
        ("<text><p>Wim <gap><desc>vlek</desc></gap> Kok</p></text>", "Wim Kok\n\nvlek"),
        ("<text><u><seg>Een</seg><seg>Twee</seg></u><u>Drie <seg>vier</seg></u></text>", "Een\n\nTwee\n\nDrie vier"),
        ("<text><p>Li&egrave;ge &amp;c.</p></text>", "Liège &c."),
        ("<teiHeader/>", None),
    ],
)
def test_kinds_of_tei(read, content, text):
    assert [row.text for row in read({"a.xml": f'<!DOCTYPE TEI SYSTEM "tei.dtd"><TEI>{content}</TEI>'})] == [text]


def test_page_xml_whose_lines_lack_text_has_that_of_the_region(read):
    text = "<TextEquiv><Unicode>{}</Unicode></TextEquiv>".format
    region = f"<TextLine>{text('Wim')}</TextLine><TextLine/>{text('Wim&#10;Kok')}"
    assert read({"a.xml": f"<PcGts><Page><TextRegion>{region}</TextRegion></Page></PcGts>"})[0].text == "Wim Kok"


WEBVTT = """WEBVTT - titel

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.000 align:start
<v Kok>Jan <c.red>Peter</c><00:01.500>...

NOTE geen tekst

00:02.000 --> 00:03.000
Jan Peter...
...Balkenende &amp; co.

01:00:04.000 --> 01:00:05.000
<v Bos>1984
"""
SUBRIP = """1
00:00:01,000 --> 00:00:02,000 X1:1
{\\an8}<i>Jan Peter</i>

2
00:00:03.00 --> 00:00:04,000
Balkenende & co.

- Nee. Het was in
1984

3
00:00:05,000 --> 00:00:06,000
2001
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.vtt", WEBVTT, "Jan Peter Balkenende & co.\n\n1984"),
        ("a.srt", SUBRIP, "Jan Peter Balkenende & co.\n\nNee. Het was in 1984 2001"),
        ("zh.srt", "1\n00:00:01,000 --> 00:00:02,000\n你好 北京\n大学\n", "你好 北京大学"),
    ],
    ids=["vtt", "srt", "zh"],
)
def test_subtitles_become_running_text(read, name, content, text, line_end):
    assert [row.text for row in read({name: "\ufeff" + content.replace("\n", line_end)})] == [text]


def test_broken_subtitles_are_rejected(read):
    assert "no subtitles" in read({"a.srt": "Gewone tekst"})[0].reason
    assert "time code" in read({"a.srt": SUBRIP.replace("00:00:05,000", "0x:05")})[0].reason


def test_a_collection_comes_from_a_field_or_the_format(read):
    files = {"a.jsonl": '{"text": "a", "bron": {"titel": "Trouw"}}\n{"text": "b"}'}
    files["b.xml"] = '<nitf><head><pubdata name="Parool"/></head></nitf>'
    assert [row.collection for row in read(files, collection_field="bron.titel")] == ["Trouw", None, "Parool"]
    assert {row.collection for row in read(files)} == {None}


def texts_of(paths, *tags):
    elements = (each for path in paths for each in ET.parse(path).iter() if each.tag.rpartition("}")[2] in tags)
    return ["".join(each.itertext()) for each in elements]


@pytest.mark.parametrize(
    ("folder", "pattern", "tags", "n_documents"),
    [
        ("delpher", "*articletext.xml", ["text"], 20),
        ("anp-radio", "*text.xml", ["text"], 11),
        ("hocr", "*", ["body"], 1),
        ("newsml-1", "*", ["HeadLine", "DataContent"], 1),
        ("newsml-g2", "stt1.xml", ["headline", "body"], 1),
        ("newsml-g2", "LISTING_2_*", ["inlineXML"], 1),
        ("newsml-g2", "LISTING_25*", ["body"], 1),
        ("nitf", "ap*", ["hl1", "byline", "distributor", "dateline", "body.content"], 1),
    ],
)
def test_published_files_keep_every_letter_once(read_folder, shared_data, folder, pattern, tags, n_documents):
    paths = list((shared_data / "formats" / folder).rglob(pattern))
    rows = read_folder(shared_data / "formats" / folder)
    rows = rows if n_documents > 1 else [row for row in rows if row.source == str(paths[0])]
    assert [row.reason for row in rows] == [None] * n_documents
    assert letters(row.text for row in rows) == letters(texts_of(paths, *tags))


def test_published_nitf_keeps_every_letter_but_the_editors_note(read_folder, shared_data):
    paths = [shared_data / "formats" / "nitf" / "nitf-fishing.xml"]
    expected = letters(texts_of(paths, "body")) - letters(texts_of(paths, "note"))
    assert letters(read_folder(paths[0].parent)[1].text) == expected


def test_published_page_xml_has_the_text_of_its_regions(read_folder, shared_data):
    (row,) = read_folder(shared_data / "formats" / "page")
    regions = [each.findtext("{*}TextEquiv/{*}Unicode") for each in ET.parse(row.source).iterfind(".//{*}TextRegion")]
    assert re.sub(r"\W", "", row.text) == re.sub(r"\W", "", "".join(regions))
