from pathlib import Path

import torch
from layers import Tiny

PACE = float((Path(__file__).parent / "pace.txt").read_text())


def train(run, repeats=1):
    network = run.network(Tiny)
    optimiser = torch.optim.Adam(network.parameters(), PACE)
    for _ in run.updates(network, optimiser=optimiser):
        for _ in range(repeats):
            network(torch.ones(1, 4))[1].sum().backward()
            optimiser.step()
        run.log(1)
