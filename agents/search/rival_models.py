"""How master expects a rival to choose: by a softmax of the network's outputs, in one of two ways."""

import numpy as np

# Weights on a candidate's preference and value. A sharp rival plays like the network. A loose one
# errs where little is at stake; its weights are fitted to Expert's choices.
MODEL_WEIGHTS = np.array([[0.67, 0.0], [0.033, 3.6]], np.float32)
MODEL_PRIORS = np.array([0.25, 0.75])
