import torch


class Tiny(torch.nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.layer = torch.nn.Linear(4, 59)

    def inputs(self, views):
        return (views.observation()[:, :4],)

    def forward(self, x):
        y = self.layer(x)
        return y[:, :58], y[:, 58]
