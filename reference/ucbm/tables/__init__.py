"""Read a table as people save it: delimited text, JSON Lines or Parquet (docs/files.md).

`reader.open_table` detects the format, and returns a `table.Table`, which streams cells as text.
"""
