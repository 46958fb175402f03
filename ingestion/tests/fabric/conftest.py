import pytest

from support.fabric import fabric_tenant


@pytest.fixture
def tenant(project):
    with fabric_tenant(project) as tenant:
        yield tenant
