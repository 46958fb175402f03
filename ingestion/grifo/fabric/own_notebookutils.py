"""Is `notebookutils` in the notebook's virtual environment, for a dbt profile that signs in with it."""

from types import SimpleNamespace

from grifo.access.entra import entra_token
from grifo.config.credential import Credential

credentials = SimpleNamespace(getToken=lambda scope: entra_token(Credential("notebook"), scope))
