# Consistency training, with hops between two linear layers. Tuned on validation nodes.
data:
  dataset: cora
  split: public
  feature_scaling: row
model:
  num_layers: 0
  hidden_channels: 32
  residual: previous
  self_weights: false
  norm: none
  init: pygcn
  extra_hops: 7
  input_dropout: 0.6
  node_dropout: 0.4
  dropout: 0.7
  lr: 0.0343
  weight_decay: 0.000704
  average: 0.95
  consistency: 1.64
  consistency_temperature: 0.5
  consistency_warmup: 0
early_stopping:
  monitor: val_loss
  patience: 200
trainer:
  max_epochs: 1000
