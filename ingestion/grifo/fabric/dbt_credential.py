"""The credential named in profiles.yml, so that dbt signs in as the rest of Grifo does and renews its token."""

from pathlib import Path

from azure.core.credentials import AccessToken
from dbt.flags import get_flags

from grifo.access.entra import expiring_token
from grifo.config.environment import load_environment
from grifo.transform.column_lineage import offer_to_macros


class EnvironmentCredential:
    def __init__(self) -> None:
        # On Fabric, this is the only code of Grifo's that plain dbt runs.
        offer_to_macros()

    def get_token(self, *scopes: str, **_: object) -> AccessToken:
        root = getattr(get_flags(), "PROJECT_DIR", None)  # type: ignore[no-untyped-call]
        environment = load_environment(Path(root or "."))
        token, ends = expiring_token(environment.credential, scopes[0])
        return AccessToken(token, int(ends))
