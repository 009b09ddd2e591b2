"""`gcn report`: from a trained model to one HTML page."""
