"""Running a query on DuckDB or MongoDB."""
