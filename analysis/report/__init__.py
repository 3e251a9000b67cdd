"""The report: one page for a run or a sweep."""
