# Two linear layers, five hops and consistency training, tuned on validation nodes.
data:
  dataset: pubmed
  split: public
  feature_scaling: row
model:
  num_layers: 0
  hidden_channels: 32
  dropout: 0.8
  input_dropout: 0.5
  node_dropout: 0.35
  residual: previous
  self_weights: false
  norm: none
  pair_norm: input
  pair_norm_scale: 0.617
  output_hops: 5
  lr: 0.141
  weight_decay: 0.000727
  average: 0.98
  consistency: 1.03
  consistency_temperature: 0.7
early_stopping:
  monitor: val_accuracy
  patience: 150
trainer:
  max_epochs: 500
