"""From the pipeline's results to a section for each question, and to findings."""
