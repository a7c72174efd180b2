"""How master expects a rival to choose: by one of two softmaxes of the network's outputs."""

import numpy as np

# Weights on a candidate's preference and value. A sharp rival plays like the network. A loose one
# errs where little is at stake; its weights are fitted to Expert's choices.
MODEL_WEIGHTS = np.array([[0.67, 0.0], [0.033, 3.6]], np.float32)
MODEL_PRIORS = np.array([0.25, 0.75])
