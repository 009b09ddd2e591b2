"""A node table and an edge table, from files or data frames."""
