"""A network learns Expert's moves from its records: python imitate_expert.py [GAMES]"""

import sys
import tempfile

import numpy as np
import torch
from torch import Tensor

from crazy_eights.arena import Decisions, evaluate, load_decisions
from crazy_eights.game import Views
from crazy_eights.train import MoveNet, as_agent

EPOCHS, MINIBATCH, LEARNING_RATE = 4, 256, 3e-3


def logits_of(student: MoveNet, views: Views) -> Tensor:
    """On torch's default device, as the network is: see `torch.set_default_device`."""
    logits, _ = student(*map(torch.as_tensor, student.inputs(views)))
    return logits.masked_fill(~torch.as_tensor(views.action_mask()), -1e9)


def train(data: Decisions) -> MoveNet:
    student, rng = MoveNet(data.rules), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(student.parameters(), LEARNING_RATE)
    order = np.concatenate([rng.permutation(len(data)) for _ in range(EPOCHS)])
    for at in range(0, len(order), MINIBATCH):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - at / len(order))
        part = data[order[at : at + MINIBATCH]]
        actions = torch.as_tensor(part.actions)
        loss = torch.nn.functional.cross_entropy(logits_of(student, part.views), actions)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return student


if __name__ == "__main__":
    torch.manual_seed(0)
    games = int(sys.argv[1]) if sys.argv[1:] else 4000
    with tempfile.TemporaryDirectory() as study:
        evaluate("expert", "hard", games=games, out=study, records=True)
        data = load_decisions(study, player="expert")
    student = as_agent(train(data), data.rules)
    for result in evaluate(student, ["easy", "hard"], seed=1000).results:
        rate, (low, high), games = result.win_rate, result.ci95, result.games
        print(f"against {result.opponent}: {rate:.1%} ({low:.1%} to {high:.1%}) of {games:,} games")
