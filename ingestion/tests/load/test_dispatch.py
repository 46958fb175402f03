"""Which load starts next, on an executor whose loads end when the test says so."""

import pickle
from concurrent.futures import Future

from grifo.config.connection import SourceConnection
from grifo.config.entity import Entity, Source
from grifo.core.errors import SupersededError
from grifo.lake.lakehouse import DamagedTableError, Lakehouse
from grifo.load.dispatch import Loads


class Cluster:
    """It is also the pool. An entity's size is the number in its name."""

    def __init__(self, cores):
        self.cores, self.started = cores, {}

    def slots(self):
        return self.cores

    def size(self, entity):
        return (int(entity.name[1:]),)

    def submit(self, work, entity):
        return self.started.setdefault(entity.name, Future())


def entities(file, sizes, source_type="relational", **connection):
    return [Entity(f"E{size}", Source(file, source_type, SourceConnection(**connection))) for size in sizes]


def test_the_largest_start_first_and_a_cluster_that_grows_is_used():
    loads = Loads(cluster := Cluster(cores=2), cluster)
    loads.add(entities("Sales_Shop", [1, 9, 5], "file") + entities("Sales_Erp", [7, 2], url="${ERP}"))
    loads.start(None)
    assert list(cluster.started) == ["E9", "E7"]
    cluster.cores = 4
    loads.start(None)
    assert list(cluster.started) == ["E9", "E7", "E5", "E2"]


def test_a_hundred_cores_send_one_database_only_its_limit():
    loads = Loads(cluster := Cluster(cores=100), cluster)
    loads.add(entities("Sales_Erp", range(50, 53), url="${ERP}") + entities("Stock_Erp", range(53, 56), url="${ERP}"))
    loads.add(entities("Sales_Crm", [41, 42], url="${CRM}", max_loads=1) + entities("Sales_Shop", range(6), "file"))
    assert len(loads.start(None)) == 4 + 1 + 6
    assert loads.start(None) == set()
    cluster.started["E55"].set_result(None)
    loads.start(None)
    assert {"E50", "E51", "E41"} & cluster.started.keys() == {"E51"}


def test_an_error_comes_back_from_an_executor_as_it_was(tmp_path):
    for error in (SupersededError(), DamagedTableError(Lakehouse(tmp_path, "lake"), "a", "b", cause="It is cut")):
        back = pickle.loads(pickle.dumps(error))
        assert (type(back), str(back), vars(back)) == (type(error), str(error), vars(error))
