"""From a table to a `Diagnosis`: one scan, then a section for each question."""
