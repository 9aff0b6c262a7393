"""Files with a document in each row: JSON, CSV and Parquet."""
