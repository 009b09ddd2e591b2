"""The stopping rule of Kipf's code, as a callback. docs/results.md gives the command."""

from statistics import fmean

from lightning.pytorch import Callback


class KipfRule(Callback):
    """Stop once the validation loss, with its L2 term, exceeds its mean over the last ten."""

    def __init__(self):
        self.costs = []

    def on_validation_end(self, trainer, module):
        weight = module.network.layers[0].conv.weight
        penalty = module.recipe.weight_decay * weight.square().sum().item() / 2
        cost = module.latest["val_loss"] + penalty
        trainer.should_stop |= len(self.costs) > 10 and cost > fmean(self.costs[-10:])
        self.costs.append(cost)
