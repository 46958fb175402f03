"""The `fabric` block of an environment. Its keys are checked by schemas/fabric.yml."""

from msgspec import Struct


class FabricSettings(Struct, frozen=True, omit_defaults=True):
    workspace_id: str
