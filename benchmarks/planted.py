# ruff: noqa: E501
"""Plants small errors in a copy of the package, one by one, and sees whether the tests notice."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from timing import print_table

ROOT = Path(__file__).parent.parent
FOLDERS = ("agents", "arena", "cli", "configs", "envs", "game", "jobs", "play", "train")

# The file, its right text, the wrong one, and the test files of that part.
ERRORS = [
    ("agents/search/improvement.py", "rewards - rewards[is_favourite[moves]][decisions]", "rewards[is_favourite[moves]][decisions] - rewards", "search"),
    ("train/selfplay.py", "torch.min(ratio * advantages, clipped * advantages)", "(ratio * advantages)", "ppo_maths"),
    ("train/selfplay.py", "- entropy_bonus", "+ entropy_bonus", "ppo_maths"),
    ("train/experience.py", "+ gae_lambda * error", "+ (1 - gae_lambda) * error", "ppo_maths"),
    ("arena/statistics/intervals.py", "half = critical_value(lead.deals) *", "half = 1.0 *", "statistics"),
    ("game/engine.py", "and public.draws_this_turn > 0", "and public.draws_this_turn >= 0", "engine"),
    ("game/engine.py", "(count(public.winners) * POINTS_PER_REWARD)", "POINTS_PER_REWARD", "engine"),
    ("game/knowledge/clues.py", "elif action != PASS or not", "elif action == PASS or not", "clues"),
    ("game/knowledge/sampler.py", "_SWAPS_PER_SLOT = 4", "_SWAPS_PER_SLOT = 0", "clues"),
    ("game/events.py", "players * (seat < 0)", "players * (seat <= 0)", "batch_env"),
    ("game/rules.py", "WILD_POINTS if rank == wild", 'WILD_POINTS if rank == "8"', "rules"),
    ("agents/levels/heuristics.py", "stuck_suit[seat_after(public, public.mover)]", "stuck_suit[(public.mover + 1) % public.rules.players]", "levels"),
    ("agents/levels/expert.py", "            search.stream.position = tie_breaks\n", "", "stored"),
    ("agents/search/win_chances.py", "(rewards * (players - 1) + 1) / players", "(rewards + 1) / 2", "estimates"),
    ("agents/neural/features/roles.py", "scratch.me - after.direction", "scratch.me + after.direction", "features stored"),
    ("agents/neural/features/endings.py", "ahead += theirs < mine", "ahead += theirs > mine", "features"),
    ("train/experience.py", "decision.q_value if np.isnan(following)", "0.0 if np.isnan(following)", "ppo_maths"),
    ("game/plumbing/parallel.py", "(part * size // parts for", "(part * (size // parts) for", "batch_env"),
    ("agents/search/opponent_models.py", "sharpness[row]) / luck", "sharpness[row]) * luck", "search"),
    ("agents/search/opponent_models.py", "weights[rows[at], model] *=", "weights[rows[at], model] +=", "search"),
    ("agents/search/improvement.py", "-_REWARD_PER_GAP * gaps", "_REWARD_PER_GAP * gaps", "search"),
    ("train/minibatches.py", 'decisions["lambda_return"] - decisions["value"]', 'decisions["lambda_return"] - decisions["q_value"]', "ppo_maths"),
    ("train/muon.py", 'matrix.grad.lerp(state["momentum"], _MOMENTUM)', 'state["momentum"]', "ppo_maths"),
    ("train/selfplay.py", "        module.zero_grad()\n", "", "ppo_maths"),
    ("train/single_run/run.py", "Purpose.TRAINING, self.counters.updates)", "Purpose.TRAINING, 0)", "ppo_maths"),
    ("train/single_run/run.py", "self.counters.updates + 1)", "self.counters.updates)", "threads"),
    ("train/collector.py", "actor(self._weights_ahead), seed)", "actor(), seed)", "laws_of_runs"),
    ("arena/statistics/tally.py", "(self.deals - 1))", "self.deals)", "statistics"),
    ("arena/statistics/intervals.py", "centre = (rate + pull / 2)", "centre = (rate + pull)", "statistics"),
    ("arena/matches/blocks.py", "seat_seeds(self._seeds, seats, rounds)", "seat_seeds(self._seeds, seats, 0)", "stored"),
    ("agents/search/improvement.py", "play_moves(self.network, self._model.agent, deals", "play_moves(self.network, self.network, deals", "search"),
    ("agents/search/play_outs.py", "np.where(is_mine, GREEDY, sharpness[playing])", "np.where(is_mine, sharpness[playing], GREEDY)", "search"),
    ("agents/estimates.py", "np.bincount(hands, leads - leads.mean())", "leads - leads.mean()", "estimates"),
    ("agents/search/opponent_models.py", "(4.0, 0.5, 0.0), (0.3, 0.3, 0.4)", "(4.0, 0.5, 0.5), (0.3, 0.3, 0.4)", "estimates"),
    ("agents/search/improvement.py", "sums[rows] += weight * mean", "sums[rows] += weight**2 * mean", "search"),
    ("agents/search/improvement.py", "_TWICE_AS_DEEP_BELOW_STOCK, 1, 2)", "_TWICE_AS_DEEP_BELOW_STOCK, 1, 3)", "search"),
    ("agents/search/play_outs.py", "is_mine & ~views.action_mask()[:, NAME_SUIT]", "is_mine", "search"),
    ("train/single_run/folder.py", ', *folder.glob(f"{SNAPSHOTS}/.*.partial"))', ",)", "ordinary_input"),
    ("agents/game_loop/game_batch.py", "        _seed_seats(self._runner.games)\n", "", "games"),
    ("agents/game_loop/past_choices.py", "replay[at + 1].clues, seat", "replay[at].clues, seat", "games"),
    ("agents/neural/sure_wins.py", "        value[rows] = 1\n", "", "estimates"),
    ("train/selfplay.py", "updates % config.past_self_every == 0", "updates == config.past_self_every", "training"),
    ("train/learner.py", 'by_points=self._config.reward == "points"', "by_points=False", "move_net"),
    ("train/sb3.py", "run.opponents, reward=config.reward)", "run.opponents)", "sb3"),
    ("train/single_run/run.py", "            seed_everything(self.seed, self.config.device)\n", "", "own_trainer"),
    ("train/single_run/recorder.py", "Purpose.MONITORING", "Purpose.EVALUATION", "training"),
    ("train/best_responses.py", "network=trained.agent, opponent=known)", "network=trained.agent)", "training"),
    ("agents/files/host.py", "        seed_global_generators(int(seat_seeds_of(views)[0]))\n", "", "user_classes"),
    ("agents/files/file_agent.py", "return FileAgent(self.file)", "return FileAgent(self.file._replace(limits=Limits()))", "user_classes"),
    ("arena/evaluation.py", "(comparison or result).margin", "result.margin", "arena"),
    ("arena/saving/saved_matches.py", "digest([self.asked, players])", "digest([players])", "grading"),
    ("arena/saving/store.py", 'checksum != b"%08x" % binascii.crc32(checked) or ', "", "store"),
    ("arena/matches/blocks.py", "self._table.are_played(rows).all()", "self._table.are_played(rows).any()", "laws_of_matches"),
    ("arena/matches/pairings.py", "player.code, sorted(files.items()), player.name", "player.name", "laws_of_matches"),
    ("arena/matches/pairings.py", "certain or counting.values()", "counting.values()", "grading"),
    ("agents/game_loop/serial_runner.py", "if self._waiting_turns[seat] or seat in self._seeds:", "if seat in self._seeds:", "one_game_at_a_time"),
    ("train/user_code/sources.py", "if edited and not choice:", "if False:", "own_trainer"),
    ("envs/batch.py", "opponent, reward, threads,", 'opponent, "win", threads,', "batch_env"),
    ("envs/gym_vector.py", "        self._to_reset[rows] = False\n", "", "vector_envs"),
    ("agents/neural/features/moves.py", "past.choices[opponent, suit, kind]", "past.choices[scratch.me, suit, kind]", "features"),
    ("game/public_moves.py", '        self.public["returned_wilds"] = as_set(turned[:-1])\n', "", "positions"),
    ("agents/search/play_outs.py", "= values[is_leaf]", "= -values[is_leaf]", "search"),
    ("agents/search/opponent_models.py", "games.past_choices(seats, model.choices)", "games.past_choices(seats, 0)", "search"),
    ("train/selfplay.py", "module.parameters(), config.max_grad_norm)", "module.parameters(), 1e9)", "ppo_maths"),
    ("train/selfplay.py", "config.entropy_weight(progress)", "config.entropy_weight(0)", "ppo_maths"),
    ("agents/neural/features/endings.py", "i_cannot_go_out = count(hand) > rounds_left", "i_cannot_go_out = count(hand) <= rounds_left", "features"),
    ("train/collector.py", "seating[rows], seeds[rows])", "seating[rows], seeds[: len(rows)])", "threads"),
    ("train/sweeps/scores.py", "(own + other) ** 2 / shares if shares else 1", "len(scores) + len(best) - 2", "sweeps"),
    ("train/single_run/kept_weights.py", "{number}-{zlib.crc32(os.fsencode(name)):08x}", "{number}", "laws_of_runs"),
    ("agents/search/win_chances.py", "deals.rows[0, order])", "deals.rows[0, : len(order)])", "estimates"),
    ("arena/matches/blocks.py", "0 if self._kind.is_symmetric else self._seat", "self._seat", "a_class"),
    ("train/sweeps/comparison.py", "sign = 1 if lower_is_better else -1", "sign = 1", "sweeps"),
    ("train/best_responses.py", "config.seed if seed is None else seed", "config.seed", "sweeps"),
    ("arena/matches/game_table.py", "np.where(is_here, rows, -1)", "np.where(is_here, rows, 1)", "games_as_data"),
    ("arena/matches/game_table.py", ".take(rows) > 0", ".take(rows) > 1", "games_as_data"),
    ("agents/search/win_chances.py", 'view.rules.role(move) == "wild"', 'view.rules.role(move) != "wild"', "estimates"),
    ("train/collector.py", "self._playing_threads + 1 if learner.lag else config.threads", "config.threads", "threads"),
    ("agents/game_loop/kernels.py", "MORE_ROOM if needs_room else next_agent", "next_agent", "games_as_data"),
    ("arena/saving/requests.py", "cls(**kept | {", "cls(**{", "requests"),
    ("agents/files/imports.py", "pending += imported_names(file.read_bytes(), package)", "pass", "requests"),
    ("train/collector.py", " if self._learner.lag else nullcontext()", " if False else nullcontext()", "laws_of_runs"),
    ("train/single_run/kept_weights.py", "config.changed(**kept))", "config)", "laws_of_runs"),
    ("agents/levels/agents.py", "NAME_SUIT:].sum(axis=0)", "NAME_SUIT:].max(axis=0)", "estimates"),
    ("play/series.py", "self.people[0] in game.winners", "0 in game.winners", "series"),
    ("arena/reports/tournament_results.py", "_rate_and_interval(results.get(name))", "_rate_and_interval(self.matrix[name].get(agent))", "arena"),
    ("arena/reports/tournament_results.py", "/ len(self.win_rate_by_seat)", "/ 2", "arena"),
    ("arena/reports/tournament_files.py", "[agent, other, cell.win_rate,", "[other, agent, cell.win_rate,", "arena"),
    ("arena/reports/results.py", "{100 * paired.difference:+.2f}", "{paired.difference:+.2f}", "arena"),
    ("arena/reports/tournament_results.py", "sorted(checkpoints, key=lambda rating: steps[rating.agent])", "checkpoints", "games_as_data"),
    ("play/series.py", "participant.wins for participant in self.participants", "participant.wins for participant in self.seated", "series"),
    ("play/plain.py", "zip(series.seated, series.game.hands", "zip(series.participants, series.game.hands", "line_mode"),
    ("play/plain.py", "series.account(seat, spoken=True)", "series.account(0, spoken=True)", "line_mode"),
    ("play/review.py", "{chances[mark.instead]:.0%} to win, not {chances[made]:.0%}", "{chances[made]:.0%} to win, not {chances[mark.instead]:.0%}", "estimates"),
    ("play/dialogs.py", "series.seated.index(participant)", "series.participants.index(participant)", "table"),
    ("play/table.py", "self.series.seated[seat]", "self.series.participants[seat]", "table"),
    ("play/table.py", "self._viewer = people[0] if", "self._viewer = 0 if", "table"),
    ("envs/gym_vector.py", "envs.seeds_from(seed)[rows]", "envs.seeds_from(seed)[: len(rows)]", "vector_envs"),
    ("envs/gym_vector.py", "opponent, reward)", 'opponent, "win")', "vector_envs"),
    ("envs/crazy_eights_v0.py", 'self.observe(agent)["observation"]', 'self.observe(self.agent_selection)["observation"]', "envs"),
    ("envs/crazy_eights_v0.py", "offender = self.agent_selection", "offender = self.agents[0]", "envs"),
    ("train/best_responses.py", "1 - 0.05 / responses", "1 - 0.05 / 2", "sweeps"),
    ("train/sweeps/comparison.py", "statistics.mean(each[level] for each in rates)", "rates[0][level]", "sweeps"),
    ("train/sweeps/curves.py", '_Z * results["standard_error"]', 'results["standard_error"]', "sweeps"),
    ("arena/reports/tournament_files.py", "[r.agent, r.elo, *r.ci95,", "[r.agent, *r.ci95, r.elo,", "arena"),
    ("arena/reports/report.html.jinja", "{{ percent(row[name].win_rate) }}<small>", "{{ percent(tournament.matrix[name][agent].win_rate) }}<small>", "arena"),
    ("arena/reports/report.html.jinja", "tournament.styles[loop.index0]", "tournament.styles[0]", "arena"),
    ("arena/reports/report.html.jinja", "tournament.grades[agent].get(name)", "tournament.grades[name].get(agent)", "arena"),
    ("arena/reports/plots.py", "[style.cards_drawn for style in styles]", "[style.game_length for style in styles]", "arena"),
    ("envs/single.py", "self._envs.deal(self._rows, deck,", "self._envs.deal(self._rows, None,", "envs"),
    ("game/pictures.py", "_draw_card(pen, view.top,", "_draw_card(pen, view.starter,", "words"),
    ("game/pictures.py", "seat == view.mover and", "seat == view.seat and", "words"),
]  # fmt: skip


def is_caught(package: Path, file: str, right: str, wrong: str, tests: str) -> bool:
    path, source = package / file, (ROOT / file).read_text(encoding="utf-8")
    assert source.count(right) == 1, (file, right)
    path.write_text(source.replace(right, wrong), encoding="utf-8")
    files = [next(ROOT.glob(f"tests/*/test_{name}.py")) for name in tests.split()]
    settings = {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-xq",
        "--hypothesis-profile=first_fault",
        *files,
    ]
    status = subprocess.run(command, env=os.environ | settings, capture_output=True).returncode
    shutil.copy2(ROOT / file, path)
    assert status in (0, 1), f"pytest could not run {tests}"
    return status == 1


def main(numbers: Annotated[list[int] | None, typer.Argument(help="Only these.")] = None) -> None:
    """The tests must pass without the errors."""
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "crazy_eights")
        for folder in FOLDERS:
            shutil.copytree(ROOT / folder, package / folder, ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy2(ROOT / "package" / "__init__.py", package)
        rows = (
            (number, ERRORS[number][0], "yes" if is_caught(package, *ERRORS[number]) else "NO")
            for number in numbers or range(len(ERRORS))
        )
        print_table(("error", "in", "caught"), rows)


if __name__ == "__main__":
    typer.run(main)
