import gzip
import xml.etree.ElementTree as ET
from collections import Counter

import pytest

from elcore.formats.records import UNREADABLE
from elcore.formats.scans.words import BLOCK, LINE, Half, Words, running_text


def alto(*blocks, namespace="http://www.loc.gov/standards/alto/ns-v4#"):
    """A block is a list of lines; a line is XML, or words that become strings with spaces between them."""

    def line(words):
        return words if "<" in words else "<SP/>".join(f'<String CONTENT="{word}"/>' for word in words.split())

    body = "".join(
        f'<TextBlock ID="b{number}">' + "".join(f"<TextLine>{line(each)}</TextLine>" for each in block) + "</TextBlock>"
        for number, block in enumerate(blocks, 1)
    )
    return f'<alto xmlns="{namespace}"><Layout><Page><PrintSpace>{body}</PrintSpace></Page></Layout></alto>'


def mets(structure, *hrefs):
    files = "".join(f'<file ID="p{n}"><FLocat x:href="{href}"/></file>' for n, href in enumerate(hrefs, 1))
    return (
        '<mets xmlns="http://www.loc.gov/METS/" xmlns:x="http://www.w3.org/1999/xlink">'
        '<dmdSec><m:dateIssued xmlns:m="http://www.loc.gov/mods/v3">01.02.1901</m:dateIssued></dmdSec>'
        f"<fileSec><fileGrp>{files}</fileGrp></fileSec>{structure}</mets>"
    )


def area(page, block):
    return f'<fptr><area FILEID="p{page}" BETYPE="IDREF" BEGIN="b{block}"/></fptr>'


NITF = '<nitf><head><docdata><doc-id id-string="a1"/></docdata></head><body><p>{}</p></body></nitf>'
PAGES = [alto(["De Courant"], ["Brand in Amster-"]), alto(["dam gisteren."], ["Te koop"])]
DIRECT = f"""<structMap TYPE="LOGICAL"><div TYPE="ISSUE">
<div ID="a" TYPE="ARTICLE"><div>{area(1, 2)}{area(2, 1)}</div></div><div ID="b" TYPE="ADVERTISEMENT">{area(2, 2)}</div>
</div></structMap>"""
LINKED = f"""<structMap TYPE="LOGICAL"><div><div ID="a" TYPE="article"/><div ID="b" TYPE="advert"/></div></structMap>
<structMap TYPE="PHYSICAL"><div>
<div ID="x">{area(1, 2)}</div><div ID="y">{area(2, 1)}</div><div ID="z">{area(2, 2)}</div>
</div></structMap><structLink><smLink x:from="a" x:to="x"/><smLink x:from="a" x:to="y"/><smLink x:from="b" x:to="z"/>
</structLink>"""


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["een twee", "drie"], "een twee drie"),
        (["in Amster-", "dam en Noord-", "Holland"], "in Amsterdam en Noord-Holland"),
        (['<String CONTENT="AMSTER"/><HYP CONTENT="-"/>', "DAM ligt"], "AMSTERDAM ligt"),
        (['<String CONTENT="Noord"/><HYP CONTENT="-"/>', "Holland ligt"], "Noord-Holland ligt"),
        (
            [
                '<String CONTENT="Zuk" SUBS_TYPE="HypPart1" SUBS_CONTENT="Zucker"/><HYP CONTENT="-"/>',
                '<String CONTENT="ker" SUBS_TYPE="HypPart2" SUBS_CONTENT="Zucker"/><SP/><String CONTENT="ist"/>',
            ],
            "Zucker ist",
        ),
        (['<String CONTENT="Gent"/><String CONTENT=","/><SP/><String CONTENT="Luik"/>'], "Gent, Luik"),
        (['<String CONTENT="geen"/><String CONTENT="spaties"/>'], "geen spaties"),
        (["北 京", "大 学"], "北京大学"),
    ],
)
def test_alto_lines_become_running_text(read, lines, expected):
    (row,) = read({"1901/page.xml": alto(lines)})
    assert (row.id, row.year, row.text) == ("1901/page.xml", 1901, expected)


@pytest.mark.parametrize("structure", [DIRECT, LINKED])
def test_mets_gives_articles_and_then_what_is_left(read, structure):
    files = {
        "issue/x-METS.xml": mets(structure, "file://./ALTO/1.xml", "file:///D:/scans/2.xml"),
        "issue/ALTO/1.xml": PAGES[0],
        "issue/ALTO/2.xml.gz": gzip.compress(PAGES[1].encode()),
        "issue/bijlage.xml": alto(["Bijlage"]),
    }
    assert [(row.id, row.date, row.text) for row in read(files)] == [
        ("issue/x-METS.xml#a", "1901-02-01", "Brand in Amsterdam gisteren."),
        ("issue/x-METS.xml#b", "1901-02-01", "Te koop"),
        ("issue/x-METS.xml#p1", "1901-02-01", "De Courant"),
        ("issue/bijlage.xml", None, "Bijlage"),
    ]


def test_a_hyphenated_word_stays_although_its_whole_form_is_only_punctuation():
    words = Words()
    words.add("x", BLOCK)
    words.add("Am", BLOCK, None, Half(True, "."))
    words.add("sterdam", LINE, None, Half(False, "."))
    assert running_text(words)["text"] == "x\n\nAmsterdam"


def test_issues_in_one_folder_keep_their_own_pages(read):
    files = {}
    for issue in ("a_1901", "a_1902", "b_1901"):
        files |= {f"{issue}_mets.xml": mets("", f"{issue}_0001.xml"), f"{issue}_0001.xml": alto([issue])}
    assert [(row.id, row.text) for row in read(files)] == [
        (f"{issue}_mets.xml#p1", issue) for issue in ("a_1901", "a_1902", "b_1901")
    ]


def test_a_missing_page_is_a_reject_and_the_other_pages_stay(read):
    rows = read({"mets.xml": mets(DIRECT, "1.xml", "2.xml"), "1.xml": PAGES[0]})
    (reject,) = (row for row in rows if row.reason)
    assert reject.reason.startswith(UNREADABLE)
    assert "2.xml" in reject.raw
    assert [row.text for row in rows if row.text] == ["Brand in Amster-", "De Courant"]


def test_no_file_outside_the_archive_is_read(read, tmp_path):
    (tmp_path / "secret.txt").write_text("SECRET")
    (tmp_path / "secret.dtd").write_text('<!ENTITY e "SECRET">')
    (tmp_path / "secret.xml").write_text(alto(["SECRET"]))
    files = {
        "entity.xml": f'<!DOCTYPE nitf [<!ENTITY e SYSTEM "{tmp_path}/secret.txt">]>' + NITF.format("&e;"),
        "dtd.xml": f'<!DOCTYPE nitf SYSTEM "{tmp_path}/secret.dtd">' + NITF.format("&e;"),
        "issue/mets.xml": mets("", f"{tmp_path}/secret.xml", f"../../{tmp_path.name}/secret.xml"),
    }
    rows = read(files)
    assert len({row.source for row in rows if row.reason}) == 3
    assert "SECRET" not in repr(rows)


def test_xml_follows_its_declared_encoding_or_the_option(read):
    article = NITF.format("Li<em>è</em>ge")
    assert read({"a.xml": f'<?xml version="1.0" encoding="ISO-8859-1"?>{article}'.encode("latin-1")})[0].text == "Liège"
    assert "--encoding" in read({"a.xml": article.encode("cp1252")})[0].reason
    assert read({"a.xml": article.encode("cp1252")}, encoding="windows-1252")[0].text == "Liège"


def test_every_item_of_a_news_message_is_a_document(read):
    message = """<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/"><itemSet>
    <newsItem guid="a"><itemMeta><versionCreated>2003-01-01T00:10:00+08:00</versionCreated></itemMeta>
      <contentMeta><headline>Kop</headline></contentMeta><contentSet><inlineXML>
      <html xmlns="http://www.w3.org/1999/xhtml"><head><title>x</title></head><body><p>Een</p><p>Twee</p></body></html>
      </inlineXML></contentSet></newsItem>
    <newsItem guid="b"><contentSet><inlineData contenttype="text/plain">Drie</inlineData></contentSet></newsItem>
    <newsItem guid="c"><contentMeta><description>Bijschrift</description></contentMeta>
      <contentSet><remoteContent href="c.jpg"/></contentSet></newsItem>
    </itemSet></newsMessage>"""
    assert [(row.id, row.date, row.text) for row in read({"a.xml": message})] == [
        ("a", "2003-01-01", "Kop\n\nEen\n\nTwee"),
        ("b", None, "Drie"),
        ("c", None, "Bijschrift"),
    ]


def test_published_news_examples(read_folder, shared_data):
    agency, fishing = read_folder(shared_data / "formats" / "nitf")
    assert (agency.id, agency.date) == ("ap-nitf.xml", "2015-12-10")
    assert (fishing.id, fishing.date) == ("iptc.321656141.b", "2002-02-26")
    assert "take out my boat, manufactured by the Acme Boat Company." in fishing.text
    assert "contrived" not in fishing.text
    item = read_folder(shared_data / "formats" / "newsml-g2")[1]
    assert (item.id, item.date) == ("urn:newsml:acmenews.com:20161121:US-FINANCE-FED", "2016-11-21")
    assert item.text.count("Fed to halt QE") == 1


@pytest.mark.parametrize(("folder", "date", "n_articles"), [("alto", None, 0), ("mets-alto", "1824-02-17", 26)])
def test_published_scans_keep_every_letter_once(read_folder, shared_data, folder, date, n_articles):
    rows = read_folder(shared_data / "formats" / folder)
    elements = [each for path in (shared_data / "formats" / folder).iterdir() for each in ET.parse(path).iter()]
    letters = Counter(filter(str.isalnum, "".join(each.get("CONTENT", "") for each in elements)))
    assert Counter(filter(str.isalnum, "".join(row.text for row in rows))) == letters
    assert {row.date for row in rows} == {date}
    assert sum("#art" in row.id for row in rows) == n_articles
