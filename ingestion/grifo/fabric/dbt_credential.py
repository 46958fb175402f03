"""The credential named in profiles.yml, so that dbt signs in as the rest of Grifo does and renews its token."""

from azure.core.credentials import AccessToken

from grifo.access.entra import expiring_token
from grifo.config.environment import load_environment
from grifo.transform.column_lineage import offer_to_macros
from grifo.transform.dbt_python import project_folder


class EnvironmentCredential:
    def __init__(self) -> None:
        # On Fabric, this is the only code of Grifo's that plain dbt runs.
        offer_to_macros()

    def get_token(self, *scopes: str, **_: object) -> AccessToken:
        environment = load_environment(project_folder())
        token, ends = expiring_token(environment.credential, scopes[0])
        return AccessToken(token, int(ends))
