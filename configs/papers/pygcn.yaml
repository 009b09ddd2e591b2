# Kipf's pygcn. For the LINQS files, add --data.dataset cora.content.
data:
  dataset: cora-linqs
  split: pygcn
  feature_scaling: row
  normalization: row
model:
  num_layers: 2
  hidden_channels: 16
  residual: none
  self_weights: false
  norm: none
  init: pygcn
  input_dropout: 0
  dropout: 0.5
  lr: 0.01
  weight_decay: 5.0e-4
early_stopping:
  monitor: none
trainer:
  max_epochs: 200
