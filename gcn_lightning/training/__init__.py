"""The LightningModule, the DataModule, their callbacks and the checkpoint format."""
