import pyarrow as pa

import elcore
from elcore.formats.tasks import SCHEMA
from elcore.formats.text_hashes import measure_texts
from elcore.udf import annotate_udf
from jobs.annotations.tables import TEXT_HASH

TEXTS = ["Premier Mark Rutte sprak in Den Haag.", None, "", "😀 Hij woont in Gent."]


def test_the_pandas_udf_gives_what_the_python_api_gives(spark, sample_model):
    frame = spark.createDataFrame([(text, "2020-01-02") for text in TEXTS], "text string, date string")
    expected = [[mention[:4] for mention in mentions] for mentions in elcore.load(sample_model).annotate(TEXTS)]
    assert expected[0] and expected[3]
    for columns in (["text"], ["text", "date"]):
        rows = frame.select(annotate_udf(sample_model)(*columns)).collect()
        assert [[mention[:4] for mention in mentions] for (mentions,) in rows] == expected


def test_text_hashes_are_those_of_spark_sql(spark):
    batch = pa.RecordBatch.from_pylist([{"text": text} for text in ["cut off", *TEXTS]], SCHEMA)[1:]
    (measured,) = measure_texts(iter([batch]))
    expected = spark.createDataFrame([(text,) for text in TEXTS], "text string").selectExpr(TEXT_HASH).collect()
    assert measured["text_hash"].to_pylist() == [value for (value,) in expected]
    assert measured["characters"].to_pylist() == [len(text or "") for text in TEXTS]
