"""Where an imported module's file is, and what its path is in a run's copy."""

from pathlib import Path
from types import ModuleType

from ...agents.files.importing import was_named_by_file


def module_name_of(in_copy: str) -> str:
    return in_copy.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def top_package(module_name: str) -> str:
    return module_name.partition(".")[0]


def root_of(file: Path, in_copy: str) -> Path:
    """The folder from which a module with this path in a run's copy is imported."""
    return file.parents[in_copy.count("/")]


def file_of(module: object) -> Path | None:
    """Read from its dict, since asking a lazy module for an attribute would import it."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) and Path(file).is_absolute() else None


def is_under(module: object, folders: tuple[str, ...]) -> bool:
    return str(getattr(module, "__dict__", {}).get("__file__")).startswith(folders)


def place_of(module: object) -> Path:
    """Its file, or the folder of a package without an __init__.py."""
    spec = getattr(module, "__dict__", {}).get("__spec__")
    folders = getattr(spec, "submodule_search_locations", None) or []
    return file_of(module) or next(map(Path, folders), Path())


def path_in_copy(name: str, file: Path, module: ModuleType | None = None) -> str:
    if module and was_named_by_file(module):
        return file.name
    packages = name.split(".") if file.name == "__init__.py" else name.split(".")[:-1]
    return "/".join([*packages, file.name])
