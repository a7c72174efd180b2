"""Starting from the champion and changing one thing: the loss, the reward or the rules."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from networks import OnFeatures, Small, Spy, Unchanged, batches_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crazy_eights.agents import Champion, make_agent
from crazy_eights.agents.neural.checkpoint import Checkpoint
from crazy_eights.agents.neural.torch.modules import ModuleAgent
from crazy_eights.arena import evaluate
from crazy_eights.envs import BatchEnv
from crazy_eights.game import Game, InputError, Rules, Views
from crazy_eights.train import MoveNet, as_agent, load_config, resume, train

from support import ROOT, SAMPLES, cards

QUICK = {"steps": 1, "steps_per_update": 300, "threads": 1, "monitor_games": 0}


def middle_games(rules, games=200):
    env = BatchEnv(games, rules, seed=0)
    views = env.reset()
    for _ in range(12):
        views = env.step(Champion().act_batch(views))[0]
    return views


def first_checkpoint(run):
    return Checkpoint.load(min(Path(run, "checkpoints").iterdir())).network


@pytest.mark.parametrize("module_class", [MoveNet, Unchanged])
@pytest.mark.parametrize("rules", ["classic", "olsen", "pesten", Rules(players=5, draw_two=[2, 3])])
def test_pretrained_is_the_champion_under_any_rules(module_class, rules):
    net, views = module_class.pretrained("champion", rules), middle_games(rules)
    agent = as_agent(net, rules)
    assert (type(net), net.training) == (module_class, True)
    for ours, compiled in zip(agent.policy(views), Champion().policy(views), strict=True):
        assert ours == pytest.approx(compiled, abs=1e-4)

    logits, _ = net(*map(torch.as_tensor, net.inputs(views)))
    by_hand = np.where(views.action_mask(), logits.detach(), -np.inf).argmax(axis=1)
    choices, _, outputs = scores = Champion().scores(views)
    best = scores.best()
    is_best = outputs[:, 0] > outputs[best, 0][choices.decisions] - 1e-4  # equal moves may swap
    best_moves = {*zip(choices.decisions[is_best], choices.actions[is_best], strict=True)}
    assert {*enumerate(by_hand), *enumerate(agent.act_batch(views))} <= best_moves
    assert (choices.actions != choices.candidates)[best].any()  # some are wild cards


def test_pretrained_takes_a_run_with_its_own_rules():
    run = SAMPLES / "run-v1-house"
    agent = make_agent(run)
    views, net = middle_games(agent.rules), MoveNet.pretrained(run)
    assert as_agent(net, agent.rules).policy(views)[0] == pytest.approx(
        agent.policy(views)[0], abs=1e-5
    )
    for name, rules, cause in [
        (run, "classic", "trained for the rules .*, not for classic"),
        ("hard", None, "champion, a self-play run"),
        (SAMPLES / "run-v1-sb3", None, "champion, a self-play run"),
        (SAMPLES / "run-v2-module", None, "do not fit"),
        ("nowhere", None, "no such file"),
    ]:
        with pytest.raises(InputError, match=cause):
            MoveNet.pretrained(name, rules)


def test_a_modules_policy_is_the_softmax_of_its_legal_logits():
    net, views = Small(Rules()).eval(), middle_games("classic")
    views = views[[len(view.hand) > 1 for view in views]]
    observation, action = map(torch.as_tensor, net.inputs(views))
    with torch.no_grad():
        logits, value = net(observation, action.long())
    expected = logits.masked_fill(~torch.as_tensor(views.action_mask()), -torch.inf).softmax(1)
    probabilities, values = as_agent(net, "classic").policy(views)
    assert probabilities == pytest.approx(expected.numpy(), abs=1e-6)
    assert values == pytest.approx(value.numpy(), abs=1e-6)


def test_a_module_takes_a_sure_win_and_keeps_small_probabilities():
    rules = Rules(must_play=False)
    net, (five,) = Small(rules), cards("5h")
    net.layers[2].weight.data[:], net.layers[2].bias.data[:] = 0, 0
    net.layers[2].bias.data[five] = -80
    views = Views.of([Game.from_position(rules, [h, 3], "9h").view() for h in ("5h", "5h 2c")])
    assert as_agent(net, rules).act_batch(views).tolist() == [five, 52]
    assert np.log(as_agent(net, rules).policy(views)[0][:, five]) == pytest.approx([0, -80])


@pytest.mark.parametrize("rules", ["classic", "olsen", "pesten"])
def test_a_subclass_with_a_head_starts_from_the_champion(rules):
    shutil.copy(ROOT / "examples" / "magnet.py", ".")
    config = load_config(network="magnet.py:Magnet", start_from="champion", rules=rules, **QUICK)
    run = train(config.changed(**{"network_args.belief": 0.5}))
    start, views = min((run / "checkpoints").iterdir()), middle_games(rules)
    agent = make_agent(f"magnet.py:Magnet@{start}")
    assert agent.policy(views)[0] == pytest.approx(Champion().policy(views)[0], abs=1e-4)
    logged = EventAccumulator(str(run / "tensorboard")).Reload()
    assert logged.Scalars("loss/belief")[0].value == pytest.approx(0.5 * np.log(2), rel=0.1)
    assert Checkpoint.load(resume(run, steps=1) / "latest.safetensors").counters.updates == 2


def test_a_subclass_is_loaded_with_its_own_layers_and_arguments():
    config = load_config(network=Spy, network_args={"pull": 0.25}, hidden_sizes=[8], **QUICK)
    run = train(config)
    net, stored = Spy.pretrained(run), Checkpoint.load(run / "latest.safetensors").network
    assert (net.pull, net.hidden_sizes, Spy.pretrained(run, pull=1).pull) == (0.25, [8], 1)
    np.testing.assert_equal({k: v.numpy() for k, v in net.state_dict().items()}, stored.tensors)
    with pytest.raises(InputError, match="Small is not a MoveNet"):
        train(load_config(network=Small, start_from="champion", **QUICK))


def test_targets_get_the_true_hands_from_the_mover_on_in_the_rows_of_the_inputs():
    class Knowing(Spy):
        def inputs(self, views):
            own = [[card in view.hand for card in range(52)] for view in views]
            sizes = [np.roll(view.hand_sizes, -view.seat) for view in views]
            return *super().inputs(views), own, sizes

        def targets(self, views, hands):
            return hands

        def forward(self, features, mask, *_):
            return super().forward(features, mask)

    for batch in batches_of(Knowing, rules="pesten", minibatch_size=100, **QUICK):
        (hands,), (*_, own, sizes) = batch.targets, batch.inputs
        assert hands.dtype == torch.bool
        assert torch.equal(hands[:, 0], own)
        assert torch.equal(hands.sum(dim=2), sizes)
        assert hands.sum(dim=1).max() == 1


def test_no_move_can_depend_on_what_targets_saw():
    """The learner and its past selves all share this memory."""
    exposed, cheats = set(), []

    class Cheat(MoveNet):
        def targets(self, views, hands):
            exposed.update(views.game.tolist())
            return hands

        def inputs(self, views):
            cheats.extend(exposed.intersection(views.game.tolist()))
            return super().inputs(views)

    options = QUICK | {"steps": 1200, "past_selves": 0.5, "past_self_every": 1}

    def forget_the_trial(status):
        if not status.steps:
            exposed.clear(), cheats.clear()

    run = train(load_config(network=Cheat, **options), on_status=forget_the_trial)
    assert (len(exposed) > 40, cheats) == (True, [])
    known = len(exposed)
    evaluate(as_agent(Cheat.pretrained(run), "classic"), "easy", games=20)
    assert len(exposed) == known


@pytest.mark.parametrize(
    ("reward", "gae_lambda", "hundredths", "whole"),
    [("win", 1, True, True), ("points", 1, True, False), ("win", 0.5, False, False)],
)
def test_the_returns_are_of_the_reward_and_the_lambda(reward, gae_lambda, hundredths, whole):
    class Plain(Small):
        loss = Spy.loss
        pull = 0

    options = {"reward": reward, "gae_lambda": gae_lambda, "out": "run"}
    returns = torch.cat([batch.returns for batch in batches_of(Plain, **options, **QUICK)])
    errors = ((x - x.round()).abs().median() for x in (100 * returns, returns))
    assert [error < 1e-3 for error in errors] == [hundredths, whole]
    assert first_checkpoint("run").reward == reward


def test_a_run_keeps_its_reward():
    run = train(load_config(reward="points", **QUICK))
    assert make_agent(run).reward == "points"
    path = run / "config.toml"
    path.write_text(path.read_text().replace('reward = "points"', 'reward = "win"'))
    with pytest.raises(InputError, match="trained with reward = points"):
        resume(run, steps=1)


@pytest.mark.parametrize("module_class", [Unchanged, OnFeatures])
def test_a_module_trains_on_random_rules_and_then_plays_any(module_class):
    run = train(load_config(network=module_class, random_rules=3, **QUICK))
    agent = make_agent(f"networks:{module_class.__name__}@{run}")
    assert first_checkpoint(run).rules is None
    for rules in ("classic", "pesten", Rules(players=5, draw_two=[2, 3])):
        assert evaluate(agent, "easy", rules, 20, workers=1).results[0].games >= 20


def test_a_module_whose_inputs_depend_on_the_rules_cannot_train_on_random_ones():
    with pytest.raises(InputError, match=r"random_rules needs inputs of one shape.*do not fit"):
        train(load_config(network=Small, random_rules=1, **QUICK), "run")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("network", "fits_four"), [(None, True), (OnFeatures, True), (Small, False), ("sb3", False)]
)
def test_a_network_is_transferred_wherever_its_inputs_fit(network, fits_four):
    if network == "sb3":
        agent = make_agent(SAMPLES / "run-v1-sb3")
    else:
        run = train(load_config(network=network, **QUICK))
        weights = Checkpoint.load(run / "latest.safetensors").network
        agent = ModuleAgent.at_weights(network, weights, "net") if network else weights
    for rules, fits in [(Rules(max_draws=1, reshuffle=False), True), (Rules("pesten"), fits_four)]:
        views = middle_games(rules, 20)
        with pytest.raises(InputError, match=r"trained for the rules classic.*--transfer"):
            agent.act_batch(views)
        if fits:
            assert views.action_mask()[range(20), agent.transferred(rules).act_batch(views)].all()
        else:
            with pytest.raises(InputError, match="inputs"):
                agent.transferred(rules)
