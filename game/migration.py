"""Rules as the first release wrote them: in files, keywords, records, statistics and runs."""

from typing import Any

from .plumbing.errors import InputError, brief

SWITCHES = {
    "draw_two": ("draw_two", "2"),
    "skip_queen": ("skip", "Q"),
    "reverse_ace": ("reverse", "A"),
}


def with_roles(options: dict[str, Any]) -> dict[str, Any]:
    """Turn each switch into the role that it gave to one rank."""
    options = dict(options)
    for switch, (role, rank) in SWITCHES.items():
        if isinstance(options.get(switch), bool):
            ranks = [rank] if options.pop(switch) else []
            if role in options:
                raise InputError(f"{switch} and {role} set the same rule: keep {role}")
            options[role] = ranks
        elif switch != role and switch in options:
            raise InputError(f"{switch} is true or false, not {brief(options[switch])}")
    return options
