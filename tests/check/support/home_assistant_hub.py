# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs Home Assistant's core and its MQTT integration, for the broker at a port of loopback.

It prints a line of JSON for each change of an entity and for each complaint in the log. Its web server
is left out, so it opens no port. It has no analytics, and installs nothing.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path
from unittest.mock import Mock

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component


def say(**fields):
    print(json.dumps(fields), flush=True)


class Complaints(logging.Handler):
    def emit(self, record):
        if "mqtt" in record.name or record.levelno >= logging.ERROR:
            say(complaint=self.format(record))


async def run(folder, port):
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.http = Mock()
    for name in ("http", "file_upload", "websocket_api"):
        hass.config.components.add(name)
    names = {}

    async def tell(event):
        entity_id, state = event.data["entity_id"], event.data["new_state"]
        if entry := entity_registry.async_get(hass).async_get(entity_id):
            device = device_registry.async_get(hass).async_get(entry.device_id)
            names[entity_id] = [device.name, entry.original_name]
        value = state and state.state
        if entity_id.startswith("image.") and value not in (None, "unknown", "unavailable"):
            value = (await hass.data["image"].get_entity(entity_id).async_image()).hex()
        say(entity=names[entity_id], state=value)

    hass.bus.async_listen("state_changed", tell)
    assert await async_setup_component(hass, "mqtt", {})
    await hass.config_entries.async_add(
        config_entries.ConfigEntry(
            domain="mqtt",
            title="test",
            source="user",
            version=2,
            minor_version=1,
            unique_id=None,
            data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
            options={},
            discovery_keys={},
            subentries_data=[],
        )
    )
    await hass.async_start()
    await asyncio.Event().wait()


logging.basicConfig(level=logging.WARNING, handlers=[Complaints()])
asyncio.run(run(sys.argv[1], int(sys.argv[2])))
