import pytest

from cluster_features.cluster_files import format_clusters, imported_table, parse_clusters
from elcore.errors import InputError


def test_reads_clustercat_output_with_markers_and_counts():
    lines = ["<s>\t0\t9\n", "De\t1\t4\n", "\n", "de\t2\t5\n", "Gent\t1\r\n", '"\t0\n']
    clusters = parse_clusters(lines, "file")
    table = imported_table(clusters, [word.lower() for word in clusters])
    assert table["n_clusters"].to_pylist() == [3, 3, 3]
    assert format_clusters(table) == b'"\t0\ngent\t1\nde\t2\n'


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["de\t1", "het 2"], "file:2: expected a word, a tab"),
        (["de\t-1"], "file:1: expected"),
        (["de\t70000"], "below 65,000"),
        (["de\t1", "de\t2"], "file:2: 'de' is in clusters 1 and 2"),
        ([], "fewer than two clusters"),
    ],
)
def test_names_the_line_that_is_wrong(lines, message):
    with pytest.raises(InputError, match=message):
        parse_clusters(lines, "file")
