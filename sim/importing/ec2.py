"""What the AWS CLI says of instance types, their zones and their prices."""

from collections import ChainMap, Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from sim.inputs.fields import Field
from sim.inputs.files.records import embedded
from sim.inputs.kinds.catalog import parse_price
from sim.inputs.traces.formats.spot import is_for_linux, read_price
from sim.model.machines import Devices, Machine

_ARCHES = {"x86_64": "amd64", "arm64": "arm64"}
_BARE_METAL = "Compute Instance (bare metal)"
_PLAIN_LINUX = {
    "operatingSystem": "Linux",
    "preInstalledSw": "NA",
    "capacitystatus": "Used",
    "marketoption": "OnDemand",
}


@dataclass
class AwsResponses:
    """The instance types, zones and prices that have been read so far."""

    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    machines: dict[str, Machine] = field(default_factory=dict)
    """These have no price yet."""
    zones: dict[str, set[str]] = field(default_factory=dict)
    _shared_prices: dict[str, int] = field(default_factory=dict)
    _metal_prices: dict[str, int] = field(default_factory=dict)
    spot_prices: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)
    """By type and zone: the time and amount of the latest."""
    currency: str = ""
    """That of the on-demand prices, if there are any. AWS's regions in China have theirs in CNY."""

    @property
    def prices(self) -> Mapping[str, int]:
        """The on-demand prices. As in Karpenter, a bare metal type has its price for dedicated tenancy."""
        return ChainMap(self._metal_prices, self._shared_prices)

    def read(self, response: Field) -> None:
        """Reads a response with its envelope, or as `--query` leaves it."""
        for name in ("InstanceTypes", "InstanceTypeOfferings", "SpotPriceHistory", "PriceList"):
            if isinstance(response.value, dict) and name in response.value:
                for entry in response[name]:
                    self._read_entry(entry if isinstance(entry.value, dict) else embedded(entry))
                return
        entries = [embedded(response)]
        if all(isinstance(value, dict) and "VCpuInfo" in value for value in entries[0].mapping().values()):
            entries = [entry for _, entry in response.entries()]  # keyed by name
        for entry in entries:
            self._read_entry(entry)

    def _read_entry(self, entry: Field) -> None:
        self.rows += 1
        if entry["VCpuInfo"]:
            self._read_type(entry)
        elif entry["Location"]:
            if entry["LocationType"].text("availability-zone") != "availability-zone":
                raise entry["LocationType"].error("ask for the offerings with --location-type availability-zone")
            self.zones.setdefault(_name(entry), set()).add(entry["Location"].text())
        elif entry["SpotPrice"].given:
            self._read_spot_price(entry)
        elif entry["product"]:
            self._read_product(entry)
        else:
            raise entry.error("is not an instance type, an offering or a price, as the AWS CLI prints them")

    def _read_type(self, entry: Field) -> None:
        arches = [_ARCHES[arch] for arch in entry["ProcessorInfo"]["SupportedArchitectures"].texts() if arch in _ARCHES]
        if arches:
            self.machines[_name(entry)] = _machine(entry, arches[0])
        else:
            self.dropped["types that are neither amd64 nor arm64"] += 1

    def _read_spot_price(self, entry: Field) -> None:
        if not is_for_linux(entry):
            self.dropped["prices of other products than plain Linux"] += 1
            return
        price = read_price(entry)
        offering, seen = (price.instance_type, price.zone), (price.at_ms, price.price)
        if offering in self.spot_prices:
            self.dropped["spot prices that a later one replaces"] += 1
        self.spot_prices[offering] = max(seen, self.spot_prices.get(offering, seen))

    def _read_product(self, entry: Field) -> None:
        attributes = entry["product"]["attributes"]
        terms = [term for _, term in entry["terms"]["OnDemand"].entries()]
        amounts = [part["pricePerUnit"] for term in terms for _, part in term["priceDimensions"].entries()]
        is_plain = all(attributes[name].text(wanted) == wanted for name, wanted in _PLAIN_LINUX.items())
        tenancy = attributes["tenancy"].text("Shared")
        is_dedicated_metal = tenancy == "Dedicated" and entry["product"]["productFamily"].value == _BARE_METAL
        if is_plain and (tenancy == "Shared" or is_dedicated_metal) and amounts and (price := self._price(amounts[0])):
            name = attributes["instanceType"].required().text()
            if (self._metal_prices if is_dedicated_metal else self._shared_prices).setdefault(name, price) != price:
                raise attributes.error(f"{name} has two prices: filter the products by regionCode")
        else:
            self.dropped["prices of other products than plain Linux"] += 1

    def _price(self, by_currency: Field) -> int:
        currency = "CNY" if by_currency["CNY"].given and not by_currency["USD"].given else "USD"
        if self.currency not in ("", currency):
            raise by_currency.error("the prices are in both USD and CNY: filter the products by regionCode")
        self.currency = currency
        return by_currency[currency].parsed(parse_price)


def _name(entry: Field) -> str:
    return entry["InstanceType"].required().text()


def _machine(entry: Field, arch: str) -> Machine:
    processor = entry["ProcessorInfo"]
    network = entry["NetworkInfo"]
    store = entry["InstanceStorageInfo"]
    cards = list(network["NetworkCards"])
    ebs = entry["EbsInfo"]
    placement = entry["PlacementGroupInfo"]
    is_ebs_optimized = ebs["EbsOptimizedSupport"].text("default") == "default"
    default = [card for card in cards if card["NetworkCardIndex"].value == network["DefaultNetworkCardIndex"].value]
    return Machine(
        name=_name(entry),
        price=0,
        arch=arch,
        vcpus=entry["VCpuInfo"]["DefaultVCpus"].required().integer(least=1),
        memory_mib=entry["MemoryInfo"]["SizeInMiB"].required().integer(least=1),
        interfaces=(default[0] if default else network)["MaximumNetworkInterfaces"].required().integer(),
        addresses=network["Ipv4AddressesPerInterface"].required().integer(least=1),
        cpu_maker=_word(processor["Manufacturer"]),
        cpu_mhz=_thousandths(processor["SustainedClockSpeedInGhz"]),
        hypervisor=entry["Hypervisor"].text(),
        efas=network["EfaInfo"]["MaximumEfaInterfaces"].integer(),
        network_mbps=sum(_thousandths(card["BaselineBandwidthInGbps"]) for card in cards),
        ebs_mbps=ebs["EbsOptimizedInfo"]["MaximumBandwidthInMbps"].integer() if is_ebs_optimized else 0,
        store_gb=store["TotalSizeInGB"].integer(),
        nvme=store["NvmeSupport"].text("unsupported") != "unsupported",
        encrypts=network["EncryptionInTransitSupported"].flag(),
        enclaves=entry["NitroEnclavesSupport"].value == "supported",
        spot="spot" in entry["SupportedUsageClasses"].texts(),
        gpus=_devices(entry["GpuInfo"]["Gpus"]),
        accelerators=_devices(
            entry["NeuronInfo"]["NeuronDevices"] or entry["InferenceAcceleratorInfo"]["Accelerators"]
        ),
        network_cards=len(cards) or 1,
        ena=network["EnaSupport"].value != "unsupported",
        nested_virtualization="nested-virtualization" in processor["SupportedFeatures"].texts(),
        cluster_placement=not placement or "cluster" in placement["SupportedStrategies"].texts(),
        ebs_attachments=ebs["MaximumEbsAttachments"].integer(),
        ebs_attachments_shared=ebs["AttachmentLimitType"].value != "dedicated",
    )


def _devices(listed: Field) -> Devices | None:
    """Of the first kind listed."""
    device = next(iter(listed), None)
    if device is None:
        return None
    maker = _word(device["Manufacturer"]) or "aws"
    memory_mib = device["MemoryInfo"]["SizeInMiB"].integer()
    cores = device["CoreInfo"]["Count"].integer()
    return Devices(_word(device["Name"]), maker, device["Count"].integer(), memory_mib, cores)


def _word(field: Field) -> str:
    return field.text().lower().replace(" ", "-")


def _thousandths(field: Field) -> int:
    if type(field.value) in (int, float):
        field = field.holding(round(field.value * 1000, 0))
    return field.integer()
