# Kipf and Welling 2017, on CiteSeer.
data:
  dataset: citeseer
  split: public
  feature_scaling: row
model:
  num_layers: 2
  hidden_channels: 16
  residual: none
  self_weights: false
  norm: none
  bias: false
  input_dropout: 0.5
  dropout: 0.5
  lr: 0.01
  weight_decay: 5.0e-4
  later_weight_decay: 0
early_stopping:
  monitor: val_loss
  patience: 10
trainer:
  max_epochs: 200
