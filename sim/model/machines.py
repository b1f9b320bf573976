"""What EC2 says of its instance types, before any node class has a say."""

from sim.model.values import Value


class Devices(Value, frozen=True):
    """The GPUs or accelerators of one machine."""

    name: str
    maker: str
    count: int
    """0 for a fraction of a GPU, which Karpenter labels but cannot allocate."""
    memory_mib: int = 0
    """Of each."""
    neuron_cores: int = 0
    """Of each."""


class Machine(Value, frozen=True):
    """The facts of one instance type. A zero or an empty string means that it has none, or that none is published."""

    name: str
    price: int
    """On demand, in units of `units.DOLLAR` an hour."""
    arch: str
    vcpus: int
    memory_mib: int
    interfaces: int
    """On the default network card, the only one that gives pods addresses."""
    addresses: int
    """IPv4 addresses on each interface."""
    cpu_maker: str = ""
    cpu_mhz: int = 0
    hypervisor: str = ""
    branch_interfaces: int = 0
    efas: int = 0
    network_mbps: int = 0
    ebs_mbps: int = 0
    store_gb: int = 0
    """All of its instance store."""
    nvme: bool = True
    """Whether that store is NVMe."""
    encrypts: bool = True
    """Whether traffic between instances is encrypted."""
    enclaves: bool = False
    spot: bool = True
    gpus: Devices | None = None
    accelerators: Devices | None = None
    network_cards: int = 1
    ena: bool = True
    """Whether it has the Elastic Network Adapter, without which a node class cannot choose its interfaces."""
    nested_virtualization: bool = False
    cluster_placement: bool = True
    """Whether it can join a cluster placement group. Every type can join the other kinds."""
    ebs_attachments: int = 0
    """The most EBS volumes, the root volume included."""
    ebs_attachments_shared: bool = True
    """Whether each network interface beyond the first takes up one of those attachments."""

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @property
    def size(self) -> str:
        return self.name.partition(".")[2]


class MachineTable(Value, frozen=True):
    """The machines of one region. It is stored with each run, so that an old run keeps its prices."""

    region: str
    prices_date: str
    machines: tuple[Machine, ...]
