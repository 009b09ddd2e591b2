"""One module per format. Each returns a `Graph`."""
