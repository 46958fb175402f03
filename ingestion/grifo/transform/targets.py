"""Pairs dbt's target with an environment of grifo.yml, so that no lake feeds the wrong warehouse."""

import os
from pathlib import Path

from grifo.config.environment import PROJECT_FILE, Environment, load_environment, load_environments
from grifo.core.errors import UsageError

# In the profile that `grifo init` writes, this path stands for the environment's warehouse.
ANY_WAREHOUSE = Environment(name="").warehouse


def environment_of_adopted_target(root: Path, target: str, path: str) -> Environment:
    """The one in GRIFO_ENV, or else the one that names the target."""
    environment = load_environment(root)
    if environment.target != target and not os.environ.get("GRIFO_ENV"):
        naming = [other for other in load_environments(root).values() if other.target == target]
        environment = naming[0] if len(naming) == 1 else environment
    if environment.target != target:
        raise _other_target(root, environment, target)
    check_adopted_warehouse(root, environment, path)
    return environment


def check_adopted_warehouse(root: Path, environment: Environment, path: str) -> None:
    """The profile has the file, which may differ by developer. `warehouse` need not be given, but must not differ."""
    if environment.warehouse != ANY_WAREHOUSE:
        _check_same_file(root, environment, str(environment.target), path)


def environment_of_own_target(root: Path, target: str, path: str) -> Environment:
    """In a project from `grifo init`, where one target serves every environment that names none."""
    environment = load_environment(root)
    if environment.target and environment.target != target:
        raise _other_target(root, environment, target)
    if not environment.target and path != ANY_WAREHOUSE:
        _check_same_file(root, environment, target, path)
    return environment


def _check_same_file(root: Path, environment: Environment, target: str, path: str) -> None:
    if (root / path).resolve() != (root / environment.warehouse).resolve():
        raise UsageError(
            f"The dbt target '{target}' builds in {path}, but the environment '{environment.name}' has the warehouse "
            f"{environment.warehouse}. Choose the target's environment with GRIFO_ENV, or make the two the same.",
            place=PROJECT_FILE,
        )


def _other_target(root: Path, environment: Environment, target: str) -> UsageError:
    naming = [other.name for other in load_environments(root).values() if other.target == target]
    remedy = f"Set GRIFO_ENV to {' or '.join(naming)}" if naming else f"Add an environment with `target: {target}`"
    own = f"the target '{environment.target}'" if environment.target else "no target"
    otherwise = f", or give dbt `--target {environment.target}`" if environment.target else ""
    return UsageError(
        f"dbt runs the target '{target}', but the environment '{environment.name}' names {own}. {remedy}{otherwise}.",
        place=PROJECT_FILE,
    )
