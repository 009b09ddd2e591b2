# 48 narrow residual blocks with BatchNorm, for minesweeper.npz (Platonov et al. 2023).
data:
  dataset: minesweeper.npz
  split: public
model:
  num_layers: 48
  hidden_channels: 16
  residual: previous
  self_weights: true
  norm: batch
  input_dropout: 0
  dropout: 0.1
  lr: 0.015
  weight_decay: 0
  average: 0.95
early_stopping:
  monitor: val_roc_auc
  patience: 300
trainer:
  max_epochs: 800
