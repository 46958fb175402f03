"""The Warehouse suite leaves a workspace as it found it."""

import pytest

from support.fabric.site import fabric_site, only_on_stand_in


@only_on_stand_in
def test_only_its_own_items_are_deleted_also_after_a_failure(project):
    with pytest.raises(ZeroDivisionError), fabric_site(project) as site:
        assert set(site.names.values()) < {*site.tenant.items["lakehouses"], *site.tenant.items["warehouses"]}
        raise ZeroDivisionError
    left = {*site.tenant.items["lakehouses"], *site.tenant.items["warehouses"]}
    assert left == {"bronze_db", "metadata_db", "warehouse_db", "gold_db"}
