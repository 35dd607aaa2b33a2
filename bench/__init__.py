"""silt and its peers on the same tables. Run it with `make bench`; docs/performance.md explains."""
