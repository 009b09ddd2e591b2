# 32 layers with the initial residual links of GCNII (Chen et al. 2020).
data:
  dataset: cora
  split: public
  feature_scaling: row
model:
  num_layers: 32
  hidden_channels: 64
  residual: initial
  initial_share: 0.1
  identity_decay: 0.5
  self_weights: false
  norm: none
  input_dropout: 0.6
  dropout: 0.6
  lr: 0.01
  weight_decay: 5.0e-4
  later_weight_decay: 0.01
early_stopping:
  monitor: val_loss
  patience: 100
trainer:
  max_epochs: 1500
