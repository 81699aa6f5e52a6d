from collection.channels.base import Channel, Platform
from collection.channels.link import LinkChannel
from collection.channels.mturk.channel import MTurkChannel
from collection.channels.prolific.channel import ProlificChannel

PLATFORMS: dict[str, Platform] = {platform.name: platform for platform in (ProlificChannel(), MTurkChannel())}
CHANNELS: dict[str, Channel] = {LinkChannel.name: LinkChannel(), **PLATFORMS}
