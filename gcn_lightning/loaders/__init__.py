"""From a graph to batches. There is one batch type, so there is one training step."""
