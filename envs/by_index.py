"""A vector env's games one by one, as `get_attr`, `set_attr` and `env_method` reach them."""

from collections.abc import Iterable
from typing import Any

from .rendering import check_render_mode
from .settings import fixed_setting
from .single import CrazyEightsEnv
from .sub_envs import SubEnvs

# The same in every env, so that asking for them need not make a single env for each game.
SHARED = ("rules", "render_mode", "observation_space", "action_space")


class SingleEnvs(dict[int, CrazyEightsEnv]):
    """Each game as a single env, which is made when it is first asked for."""

    def __init__(self, envs: SubEnvs, render_mode: str | None) -> None:
        self._envs = envs
        self._render_mode = check_render_mode(render_mode)

    def __missing__(self, index: int) -> CrazyEightsEnv:
        row = range(len(self._envs.rows))[index]
        return self.setdefault(row, CrazyEightsEnv.at(self._envs, row, self._render_mode))

    def set_attr(self, name: str, value: Any, indices: Iterable[int]) -> None:
        if name in SHARED:
            raise fixed_setting(name)
        if name == "opponent":  # for all at once, so that they share one agent
            return self._envs.set_opponent(value, self._envs.rows[list(indices)])
        for index in indices:
            setattr(self[index], name, value)

    def call(self, method: str, indices: Iterable[int], /, *arguments: Any, **options: Any) -> list:
        indices = list(indices)
        if method == "set_opponent":
            self._envs.set_opponent(*arguments, **options, rows=self._envs.rows[indices])
            return [None] * len(indices)
        return [getattr(self[index], method)(*arguments, **options) for index in indices]
