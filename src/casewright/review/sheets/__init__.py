"""A queue as a workbook, for someone who grades without a terminal, and their grades read back from it."""
