"""Wrote this folder with Keras Tuner 1.4.8 and Keras 3.16, and the checkpoints, which are left out."""

import json
import sys
from pathlib import Path

import keras
import keras_tuner
import numpy as np


class Classifier(keras_tuner.HyperModel):
    def build(self, hp):
        hidden = keras.layers.Dense(hp.Choice("units", [1, 2, 3]), use_bias=hp.Fixed("bias", True))
        model = keras.Sequential([keras.Input((2,)), hidden, keras.layers.Dense(1, hp.Fixed("output", "sigmoid"))])
        model.compile(keras.optimizers.SGD(0.5), "binary_crossentropy", metrics=["accuracy"])
        return model

    def fit(self, hp, model, *args, **kwargs):
        if hp["units"] == 3:
            raise RuntimeError("out of memory")
        return model.fit(*args, **kwargs)


class OwnLoop(keras_tuner.RandomSearch):
    """Reports every step, twice. The name of its objective suggests the wrong direction."""

    def run_trial(self, trial):
        lr = trial.hyperparameters.Float("lr", 0.1, 1)
        for execution in (1, 2):
            for step, level in enumerate([1, 3, 2]):
                self.oracle.update_trial(trial.trial_id, {"loss_drop": lr * level * execution}, step)


def listed(trial):
    histories = {name: trial.metrics.get_history(name) for name in trial.metrics.metrics}
    metrics = {name: [(point.step, point.mean()) for point in points] for name, points in histories.items()}
    facts = {"id": trial.trial_id, "status": trial.status, "score": trial.score}
    return facts | {"params": trial.hyperparameters.values, "metrics": metrics}


sys.tracebacklimit = 0
keras.utils.set_random_seed(0)
x = np.random.default_rng(0).random((16, 2))
y = (x.sum(1) > 1) * 1.0
grid = keras_tuner.GridSearch(Classifier(), "val_loss", executions_per_trial=2, directory=".", project_name="grid")
grid.search(x, y, validation_data=(x, y), epochs=3, verbose=0)
objective = keras_tuner.Objective("loss_drop", "max")
loop = OwnLoop(objective=objective, max_trials=2, seed=1, directory=".", project_name="loop")
loop.search()
trials = {tuner.project_name: [listed(trial) for trial in tuner.oracle.trials.values()] for tuner in (grid, loop)}
Path("trials.expected").write_text(json.dumps(trials, indent=1) + "\n")
