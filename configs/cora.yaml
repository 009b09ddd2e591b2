# Two graph convolutions on Cora, with PairNorm on the input and DropEdge.
data:
  dataset: cora
  split: auto
  feature_scaling: row
  drop_edge: 0.35
model:
  num_layers: 2
  hidden_channels: 64
  residual: none
  self_weights: false
  norm: none
  pair_norm: input
  pair_norm_scale: 0.0866
  input_dropout: 0.55
  node_dropout: 0.1
  dropout: 0.9
  lr: 0.032
  weight_decay: 2.47e-4
early_stopping:
  monitor: val_accuracy
  patience: 200
trainer:
  max_epochs: 500
