"""Spark's `local-cluster`, which starts each executor as a process of its own. All of it listens on loopback."""

import sys
from importlib.util import find_spec
from pathlib import Path


def master(executors):
    return f"local-cluster[{executors},1,1024]"


def spark_variables(home):
    """Makes a SPARK_HOME in which the executors' logs (work/) and the event log (events/) can be read."""
    installed = Path(find_spec("pyspark").origin).parent
    for name in ("conf", "events"):
        (home / name).mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(installed / name)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.network.timeout": "600s",
        "spark.python.authenticate.socketTimeout": "120s",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": home / "events",
    }
    (home / "conf/spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    return {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
