# Two layers with consistency training and averaged weights, tuned on validation nodes.
data:
  dataset: cora
  split: public
  feature_scaling: row
  drop_edge: 0.55
model:
  num_layers: 2
  hidden_channels: 64
  dropout: 0.45
  input_dropout: 0.7
  node_dropout: 0.15
  residual: none
  self_weights: false
  norm: none
  pair_norm: input
  pair_norm_scale: 0.581
  lr: 0.0278
  weight_decay: 0.00108
  average: 0.98
  consistency: 2.38
  consistency_temperature: 0.85
early_stopping:
  monitor: val_accuracy
  patience: 200
trainer:
  max_epochs: 600
