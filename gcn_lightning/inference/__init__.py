"""What a trained model says about nodes: predictions and evaluations."""
