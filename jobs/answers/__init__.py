"""The questions that `search` and `report` ask of annotations, each written once in SQL that two engines run."""
