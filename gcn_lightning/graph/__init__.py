"""The one graph record, its labels, feature encoding and splits. No torch, no files."""
