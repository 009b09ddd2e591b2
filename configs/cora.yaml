# Two graph convolutions on Cora, with PairNorm on the input and DropEdge.
data:
  dataset: cora
  split: auto
  drop_edge: 0.2
model:
  num_layers: 2
  hidden_channels: 64
  residual: none
  self_weights: false
  norm: none
  pair_norm: input
  pair_norm_scale: 0.25
  input_dropout: 0.8
  dropout: 0.8
  lr: 0.01
  weight_decay: 5.0e-4
early_stopping:
  monitor: val_accuracy
  patience: 200
trainer:
  max_epochs: 600
