"""Corpus statistics: DataFrame in, DataFrame out, over array kernels that know no Spark."""
