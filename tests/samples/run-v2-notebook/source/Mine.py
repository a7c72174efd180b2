SCALE = 2

from crazy_eights.train import MoveNet, load_config, train

class Mine(MoveNet):

    def forward(self, features, mask):
        return super().forward(SCALE * features, mask)
