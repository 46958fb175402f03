"""Runs in .venv-conformance. Answers each line, a Delta table's folder and a condition, with Sail's rows."""

import json
import os
import sys

os.environ.update({f"SAIL_TELEMETRY__EXPORT_{kind}": "false" for kind in ("LOGS", "METRICS", "TRACES")})

from pysail.spark import SparkConnectServer
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

server = SparkConnectServer(ip="127.0.0.1", port=0)
server.start()
spark = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
spark.conf.set("spark.sql.session.timeZone", "UTC")
for line in sys.stdin:
    folder, condition = json.loads(line)
    try:
        frame = spark.read.format("delta").load(folder).where(condition)
        answer = {"types": dict(frame.dtypes), "rows": frame.toArrow().to_pylist()}
    except PySparkException as error:
        answer = {"error": str(error)}
    print(json.dumps(answer, default=str), flush=True)
spark.stop()
server.stop()
