# Consistency training, with hops between two linear layers. Tuned on validation nodes.
data:
  dataset: citeseer
  split: public
  feature_scaling: row
model:
  num_layers: 0
  hidden_channels: 32
  residual: previous
  self_weights: false
  norm: none
  init: pygcn
  extra_hops: 3
  input_dropout: 0.4
  node_dropout: 0.5
  dropout: 0.4
  lr: 0.0294
  weight_decay: 0.00113
  average: 0.95
  consistency: 0.678
  consistency_temperature: 0.2
early_stopping:
  monitor: val_loss
  patience: 200
trainer:
  max_epochs: 1200
