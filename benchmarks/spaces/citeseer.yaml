# The search behind configs/citeseer_best.yaml, near GRAND's published settings.
model:
  hidden_channels: null
  lr: {low: 0.01, high: 0.04, log: true}
  weight_decay: {low: 4e-4, high: 1.2e-3, log: true}
  dropout: {low: 0.1, high: 0.4, step: 0.1}
  input_dropout: {low: 0, high: 0.4, step: 0.1}
  node_dropout: {low: 0.4, high: 0.6, step: 0.1}
  consistency: {low: 0.5, high: 1.2, log: true}
  consistency_temperature: {low: 0.2, high: 0.4, step: 0.1}
  extra_hops: {low: 2, high: 5}
data:
  drop_edge: null
