# Rong et al. 2020: four layers on the full split.
data:
  dataset: cora
  split: full
  feature_scaling: row
  normalization: first_order
  drop_edge: 0.3
model:
  num_layers: 4
  hidden_channels: 128
  residual: none
  self_weights: false
  norm: none
  init: pygcn
  input_dropout: 0
  dropout: 0.8
  lr: 0.01
  weight_decay: 5.0e-3
early_stopping:
  monitor: val_loss
  patience: 400
trainer:
  max_epochs: 400
