"""Each folder here is what that version of SwanLab wrote for `train.py MODE FOLDER`, less its notes on the machine.

MODE was "offline", except for 0.4.12, which has only "local". Run it without a network.
The paths in the files were replaced by a made-up one of the same length, and the checksums were renewed.
"""

import sys
import time
from math import inf, nan

import swanlab


def train(name, lr):
    config = {"lr": lr, "eval": "no", "optimizer": {"name": "adam"}, "layers": [64, 64]}
    swanlab.init(project="vision", experiment_name=name, mode=sys.argv[1], logdir=sys.argv[2], config=config)
    for epoch, odd in enumerate([0.5, nan, inf, -1, 1e-30, 2]):
        swanlab.log({"train/loss": lr / 2**epoch, "zero": 0, "odd": odd}, step=epoch * 10)
        print("epoch", epoch)
        if epoch % 3 == 2:
            swanlab.log({"val/acc": epoch / 8, "sample": swanlab.Text("hello")}, step=epoch * 10)
    swanlab.log({"train/loss": 99}, step=50)  # SwanLab refuses a second value for a step.
    swanlab.config["added"] = 7
    time.sleep(1.2)  # It measures the system meanwhile.


sys.tracebacklimit = 0
train("baseline", 0.5)
swanlab.finish()
train("crashed", 0.25)
raise RuntimeError("out of memory")
