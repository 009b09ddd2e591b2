# Consistency training, with hops after two linear layers. Tuned on validation nodes.
data:
  dataset: pubmed
  split: public
  feature_scaling: row
model:
  num_layers: 0
  hidden_channels: 16
  residual: previous
  self_weights: false
  norm: none
  init: pygcn
  pair_norm: input
  pair_norm_scale: 0.575
  output_hops: 8
  input_dropout: 0.4
  node_dropout: 0.2
  dropout: 0.8
  lr: 0.0966
  weight_decay: 0.00175
  average: 0.95
  consistency: 1.41
  consistency_temperature: 0.5
  consistency_balance: 0.4
  consistency_warmup: 0
early_stopping:
  monitor: val_loss
  patience: 200
trainer:
  max_epochs: 400
