import os
import random

from helper import PLACE


class Agent:
    def act(self, view):
        if len(view.history) > 60 and os.environ.get("SERVICE_IS_DOWN"):
            raise TimeoutError
        return random.choice(view.legal_actions[PLACE:])
