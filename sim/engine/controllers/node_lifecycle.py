"""A node's life from its launch until its deletion begins."""

from sim.engine.controller import Controller
from sim.engine.controllers.karpenter.lifecycle.drift import DriftDetection
from sim.engine.controllers.karpenter.lifecycle.expiration import Expiration
from sim.engine.controllers.karpenter.lifecycle.initialization import Initialization
from sim.engine.controllers.karpenter.lifecycle.launch import Launch
from sim.engine.controllers.karpenter.lifecycle.memory import MemoryLearning
from sim.engine.controllers.karpenter.lifecycle.registration import Registration
from sim.engine.controllers.kube.garbage_collection import GarbageCollection
from sim.engine.controllers.kube.node_startup import NodeStartup
from sim.engine.core import Engine


class NodeLifecycle(Controller):
    """Runs Karpenter's NodeClaim reconcilers beside the node's own start-up. Their order here breaks ties in time."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.launch = Launch(self)
        self.registration = Registration(self)
        self.initialization = Initialization(self)
        self.startup = NodeStartup(self, report=self.initialization.observe)
        self.memory = MemoryLearning(self)
        self.expiration = Expiration(self)
        self.drift = DriftDetection(self)
        self.garbage_collection = GarbageCollection(self)
