# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "jupyter",
# META     "jupyter_kernel_name": "python3.12"
# META   },
# META   "dependencies": {}
# META }

# PARAMETERS CELL ********************

# What follows `grifo` on a command line, such as "tick", "doctor" or "run Sales". "fan-out" runs the whole graph
# through runMultiple.
command = "tick"

# Written by `grifo deploy`: the project, and the release of Grifo that deployed it.
bundle = "abfss://set-by-parameter.yml"

# METADATA ********************

# META {
# META   "language": "python",
# META   "language_group": "jupyter_python"
# META }

# CELL ********************

import importlib.util
import tempfile
import zipimport

import notebookutils

with tempfile.TemporaryDirectory() as folder:
    archive = f"{folder}/bundle.zip"
    if not notebookutils.fs.exists(bundle):
        raise RuntimeError(f"{bundle} does not exist. Run `grifo deploy` for this environment.")
    notebookutils.fs.cp(bundle, f"file:{archive}")
    spec = zipimport.zipimporter(archive).find_spec("kernel")
    kernel = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(kernel)
    result = kernel.main(notebookutils, archive, globals())

notebookutils.notebook.exit(result)

# METADATA ********************

# META {
# META   "language": "python",
# META   "language_group": "jupyter_python"
# META }
