# Two layers with extra hops and consistency training, tuned on validation nodes.
data:
  dataset: citeseer
  split: public
  feature_scaling: row
  drop_edge: 0.1
model:
  num_layers: 2
  hidden_channels: 64
  dropout: 0.3
  input_dropout: 0.0
  node_dropout: 0.3
  residual: none
  self_weights: false
  norm: none
  pair_norm: input
  pair_norm_scale: 0.179
  extra_hops: 3
  output_hops: 1
  lr: 0.0233
  weight_decay: 0.00116
  average: 0.98
  consistency: 1.25
  consistency_temperature: 0.6
early_stopping:
  monitor: val_accuracy
  patience: 200
trainer:
  max_epochs: 600
