"""The rules once more, slowly and plainly, with lists. It shares no code with the engine."""

DRAW, PASS, CLUBS = 52, 53, 54
RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"]


def rank(card):
    return RANKS[card // 4]


def points(hand, rules):
    named = {"J": 10, "Q": 10, "K": 10, "A": 1, rules.wild: 50, **dict(rules.points)}
    return sum(named[rank(card)] if rank(card) in named else int(rank(card)) for card in hand)


class Oracle:
    """Chance is not its business: it is told the deal, and which cards a draw brings."""

    def __init__(self, rules, hands, starter, stock):
        self.rules = rules
        self.hands = [list(hand) for hand in hands]
        self.pile, self.stock = [starter], list(stock)
        self.suit = None if rank(starter) == rules.wild else starter % 4
        self.mover, self.direction = rules.players - 1, 1
        self.plays = self.draws = self.passes = self.penalty = 0
        self.naming = False
        self.winners = []
        self.after_card(starter)

    def legal_actions(self):
        hand = self.hands[self.mover]
        if self.winners:
            return []
        if self.naming:
            return [CLUBS + suit for suit in range(4)]
        if self.penalty:
            return [*sorted(card for card in hand if rank(card) in self.rules.draw_two), DRAW]
        playable = sorted(filter(self.fits, hand))
        if playable and self.rules.must_play:
            return playable + [PASS] * (self.rules.may_keep_drawn and self.draws > 0)
        within_limit = self.rules.max_draws is None or self.draws < self.rules.max_draws
        return [*playable, DRAW if within_limit and self.something_to_draw() else PASS]

    def fits(self, card):
        if self.suit is None:
            return True
        if rank(card) == self.rules.wild:
            return self.rules.wild_on_wild or rank(self.pile[-1]) != self.rules.wild
        return card % 4 == self.suit or rank(card) == rank(self.pile[-1])

    def something_to_draw(self):
        return self.stock or (self.rules.reshuffle and len(self.pile) > 1)

    def step(self, action, order_after_reshuffle):
        if action < DRAW:
            self.play(action)
        elif action >= CLUBS:
            self.suit, self.naming = action - CLUBS, False
            self.next_turn()
        elif action == PASS:
            self.passes = self.passes + 1 if self.draws == 0 else 0
            if self.passes == self.rules.players:
                self.block()
            else:
                self.next_turn()
        else:
            for _ in range(self.penalty or 1):
                if self.something_to_draw():
                    self.draw(order_after_reshuffle)
            if self.penalty:
                self.penalty = 0
                self.next_turn()

    def draw(self, order_after_reshuffle):
        if not self.stock:
            self.stock = sorted(self.pile[:-1], key=order_after_reshuffle.index)
            self.pile = self.pile[-1:]
        self.hands[self.mover].append(self.stock.pop(0))
        self.draws += 1

    def play(self, card):
        self.hands[self.mover].remove(card)
        self.pile.append(card)
        self.suit = card % 4
        self.plays += 1
        self.passes = 0
        if not self.hands[self.mover]:
            self.winners = [self.mover]
        elif self.plays == self.rules.max_plays:
            self.block()
        elif rank(card) == self.rules.wild:
            self.suit, self.naming = None, True
        else:
            self.after_card(card)

    def after_card(self, card):
        if rank(card) in self.rules.draw_two:
            self.penalty += 2
        if rank(card) in self.rules.reverse:
            self.direction *= -1
        if rank(card) in self.rules.skip:
            self.next_turn()
        if rank(card) in self.rules.again:
            self.draws = 0
        else:
            self.next_turn()

    def next_turn(self):
        self.mover = (self.mover + self.direction) % self.rules.players
        self.draws = 0

    def block(self):
        by_points = self.rules.blocked_winner == "points"
        counts = [points(hand, self.rules) if by_points else len(hand) for hand in self.hands]
        self.winners = [seat for seat, count in enumerate(counts) if count == min(counts)]
