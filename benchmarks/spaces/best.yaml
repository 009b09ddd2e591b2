# The search behind configs/*_best.yaml, on top of the default space.
model:
  hidden_channels: [32, 64]
  lr: {low: 0.005, high: 0.2, log: true}
  weight_decay: {low: 1e-4, high: 3e-3, log: true}
  dropout: {low: 0.2, high: 0.9, step: 0.05}
  input_dropout: {low: 0, high: 0.7, step: 0.1}
  pair_norm_scale: {low: 0.05, high: 2, log: true}
  consistency: {low: 0.5, high: 5, log: true}
  extra_hops: {low: 0, high: 4}
  output_hops: {low: 0, high: 4}
