"""The AWS provider, with its table of EC2 machines and the instance types that a node class makes of them."""

from sim.cloud.aws.catalog import IMPORT_CLASS, build_catalog
from sim.cloud.aws.families import built_in
from sim.model.machines import Machine, MachineTable

__all__ = ["IMPORT_CLASS", "Machine", "MachineTable", "build_catalog", "built_in"]
