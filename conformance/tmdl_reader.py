"""Runs in .venv-conformance. Loads a TMDL folder with Microsoft's parser, and prints the model as JSON."""

import sys
from importlib.metadata import distribution

import pythonnet

sempy = distribution("semantic-link-sempy").locate_file("sempy")
pythonnet.load("coreclr", runtime_config=str(sempy / "dotnet.runtime.config.json"))

import clr  # noqa: E402

clr.AddReference(str(sempy / "lib/Microsoft.AnalysisServices.Tabular.dll"))

from Microsoft.AnalysisServices.Tabular import JsonSerializer, TmdlSerializer  # noqa: E402

print(JsonSerializer.SerializeDatabase(TmdlSerializer.DeserializeDatabaseFromFolder(sys.argv[1])))
