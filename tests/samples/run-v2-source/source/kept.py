from crazy_eights.train import MoveNet


class Kept(MoveNet):
    pass
