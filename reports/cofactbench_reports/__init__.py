"""Statistics, tables and figures from a tidy frame of scores."""
