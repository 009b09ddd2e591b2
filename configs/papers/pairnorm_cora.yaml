# Zhao and Akoglu 2020: ten layers, with features for the training nodes only.
data:
  dataset: cora
  split: rest
  missing_features: true
  feature_scaling: row
  normalization: row
model:
  num_layers: 10
  hidden_channels: 64
  residual: none
  self_weights: false
  norm: none
  pair_norm: hidden
  pair_norm_mode: PN-SI
  init: pygcn
  input_dropout: 0.6
  dropout: 0.6
  lr: 0.005
  weight_decay: 5.0e-4
early_stopping:
  monitor: val_accuracy
  patience: 1500
trainer:
  max_epochs: 1500
