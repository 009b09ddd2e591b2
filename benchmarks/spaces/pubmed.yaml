# The search behind configs/pubmed_best.yaml.
model:
  hidden_channels: null
  lr: {low: 0.03, high: 0.15, log: true}
  weight_decay: {low: 7e-4, high: 3e-3, log: true}
  dropout: {low: 0.4, high: 0.8, step: 0.1}
  input_dropout: {low: 0.4, high: 0.8, step: 0.1}
  node_dropout: {low: 0.1, high: 0.5, step: 0.1}
  pair_norm_scale: {low: 0.3, high: 1.5, log: true}
  consistency: {low: 0.7, high: 2.5, log: true}
  consistency_temperature: {low: 0.2, high: 0.6, step: 0.1}
  consistency_balance: {low: 0.2, high: 0.7, step: 0.1}
  output_hops: {low: 6, high: 14}
data:
  drop_edge: null
