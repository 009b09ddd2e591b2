# PairNorm on the input, dropout over the centred values, and DropEdge.
data:
  dataset: cora
  split: public
  feature_scaling: row
  drop_edge: 0.2
model:
  num_layers: 2
  hidden_channels: 16
  residual: none
  self_weights: false
  norm: none
  pair_norm: input
  dropout_centred: true
  input_dropout: 0.5
  dropout: 0.5
  lr: 0.01
  weight_decay: 5.0e-4
early_stopping:
  monitor: val_loss
  patience: 50
trainer:
  max_epochs: 200
