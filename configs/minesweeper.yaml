# Deep residual blocks after Luo et al. 2024, for minesweeper.npz (Platonov et al. 2023).
data:
  dataset: minesweeper.npz
  split: public
model:
  num_layers: 12
  hidden_channels: 64
  residual: previous
  self_weights: true
  norm: batch
  input_dropout: 0
  dropout: 0.2
  lr: 0.01
  weight_decay: 0
early_stopping:
  monitor: val_roc_auc
  patience: 300
trainer:
  max_epochs: 2000
