from elcore.formats.issues import issues_among
from elcore.formats.streams import open_local

HARVESTED = '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><record><d:DIDL xmlns:d="d"/></record></OAI-PMH>'


def issues_and_opened(folder, files):
    opened = []

    def opener(path):
        opened.append(path)
        return open_local(path)

    for name, content in files.items():
        (folder / name).write_text(content)
    found = issues_among([str(folder / name) for name in files], opener)
    return [path.rpartition("/")[2] for path in found], len(opened)


def test_a_name_that_tells_costs_no_read(tmp_path):
    assert issues_and_opened(tmp_path, {"a-METS.xml": "", "didl.xml": "", "1.xml": ""}) == (
        ["a-METS.xml", "didl.xml"],
        0,
    )


def test_an_issue_is_found_by_its_root_in_a_few_reads(tmp_path):
    files = {f"{page:04}.xml": "<alto/>" for page in range(200)}
    files |= {"1878010301.xml": "<mets/>", "1878010301_1.xml": "<mets/>", "record.xml": HARVESTED, "broken.xml": "<"}
    assert issues_and_opened(tmp_path, files) == (["1878010301.xml", "record.xml"], 6)


def test_an_issue_is_sought_further_among_pages_than_among_news(tmp_path):
    names = [f"{letter}.xml" for letter in "abcdefghijklmnop"]
    assert issues_and_opened(tmp_path, dict.fromkeys(names, "<alto/>") | {"z.xml": "<mets/>"})[0] == ["z.xml"]
    assert issues_and_opened(tmp_path, dict.fromkeys(names, "<nitf/>")) == ([], 7)
