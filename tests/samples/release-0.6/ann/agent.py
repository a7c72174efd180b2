class Agent:
    def act(self, view):
        return view.legal_actions[0]
