"""`--prune` removes what is surely gone, and little at a time."""

import shutil

import pytest

from elcore.errors import InputError

GENT = "Hij woont in Gent."
ARTICLE = f"<nitf><body><p>{GENT}</p></body></nitf>"


def test_a_large_share_goes_only_with_a_flag(nights):
    nights.write("old/1.jsonl", *((f"old {number}", "1990", GENT) for number in range(12)))
    rows = [(f"{number}", "2020", GENT) for number in range(400)]
    nights.write("new.jsonl", *rows)
    nights.run()
    nights.write("new.jsonl", *rows[:40])
    with pytest.raises(InputError, match=r"lacks 360 of the 412 documents .* --max-pruned 88%"):
        nights.run(prune=True)
    nights.write("new.jsonl", *rows[:395])
    shutil.rmtree(nights.archive / "old")
    with pytest.raises(InputError, match="lacks 12 of the 12 documents of 1990"):
        nights.run(prune=True)
    assert len(nights.rows()) == 412
    assert nights.run(prune=True, max_pruned="100%").removed == 17
    assert len(nights.rows()) == 395


def test_a_broken_file_alarms_once_and_holds_back_only_what_it_gave(nights):
    for name in "abcd":
        nights.save(f"2001/{name}.xml", ARTICLE)
    nights.save("2001/always.xml", "<nitf><bo")
    assert nights.run().exit_code == 3
    nights.save("2001/a.xml", ARTICLE[:20])
    (nights.archive / "2001/b.xml").unlink()
    summaries = [nights.run(prune=True) for _ in range(2)]
    assert [(each.exit_code, each.removed, each.files_unreadable) for each in summaries] == [(3, 1, 2), (0, 0, 2)]
    assert sorted(id for _, id in nights.texts()) == ["2001/a.xml", "2001/c.xml", "2001/d.xml"]
    assert [name for name, _ in nights.rejects()] == ["a.xml", "always.xml"]

    (nights.archive / "2001/a.xml").unlink()
    assert nights.run(prune=True).removed == 1
    assert [name for name, _ in nights.rejects()] == ["always.xml"]
