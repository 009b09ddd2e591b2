"""From the columns of a node table to features and labels. Arrow in, NumPy out."""
