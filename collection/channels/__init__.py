from collection.channels.base import Channel
from collection.channels.link import LinkChannel

CHANNELS: dict[str, Channel] = {channel.name: channel for channel in (LinkChannel(),)}
