# Rong et al. 2020: two layers on the public split.
data:
  dataset: cora
  split: public
  feature_scaling: row
  drop_edge: 0.6
model:
  num_layers: 2
  hidden_channels: 128
  residual: none
  self_weights: false
  norm: none
  init: pygcn
  input_dropout: 0
  dropout: 0.8
  lr: 0.007
  weight_decay: 1.0e-5
early_stopping:
  monitor: val_loss
  patience: 400
trainer:
  max_epochs: 400
