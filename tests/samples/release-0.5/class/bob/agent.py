class Agent:
    def act_batch(self, views):
        return views.action_mask().argmax(axis=1)
