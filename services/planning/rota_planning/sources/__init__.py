"""Where a measured goal gets its number."""
