"""The store of packets."""

from memory.substrate_models import PacketEnvelopeIn, PacketWriteResult


class MemorySubstrateService:
    def __init__(self) -> None:
        self.packets: list[PacketEnvelopeIn] = []

    async def write_packet(self, packet_in: PacketEnvelopeIn) -> PacketWriteResult:
        self.packets.append(packet_in)
        return PacketWriteResult(position=len(self.packets))
