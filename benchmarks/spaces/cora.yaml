# The search behind configs/cora_best.yaml. It stays near GRAND's published settings, because a
# wide search overfits 500 validation nodes.
model:
  hidden_channels: [32, 64]
  lr: {low: 0.01, high: 0.04, log: true}
  weight_decay: {low: 3e-4, high: 1e-3, log: true}
  dropout: {low: 0.4, high: 0.7, step: 0.1}
  input_dropout: {low: 0.4, high: 0.8, step: 0.1}
  node_dropout: {low: 0.3, high: 0.6, step: 0.1}
  consistency: {low: 0.7, high: 2, log: true}
  consistency_temperature: {low: 0.4, high: 0.8, step: 0.1}
  extra_hops: {low: 6, high: 10}
data:
  drop_edge: null
