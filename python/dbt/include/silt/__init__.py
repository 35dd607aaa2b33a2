"""The macros of silt's dbt adapter, whose Python is in silt._dbt."""
