"""The built-in EC2 catalog: a table of machines, and the instance types that a node class makes of them."""

from sim.cloud.ec2.catalog import build_catalog
from sim.cloud.ec2.families import built_in
from sim.cloud.ec2.machines import Machine, MachineTable

__all__ = ["Machine", "MachineTable", "build_catalog", "built_in"]
