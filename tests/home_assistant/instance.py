"""A real Home Assistant with only the integrations that the trial needs. It runs in its own environment.

It listens on no port and finds no devices: its one connection is to the broker on loopback. Each line of
standard input is a JSON command, and gets one line as its answer.
"""

import asyncio
import json
import logging
import sys

from homeassistant import bootstrap, config, config_entries, core, loader
from homeassistant.setup import async_setup_component


async def start(folder):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update({"http", "file_upload", "websocket_api"})  # as if set up: no web server
    for integration in ("homeassistant", "mqtt", "automation"):
        assert await async_setup_component(hass, integration, settings), integration
    await hass.async_start()
    return hass


async def obey(hass, command, *arguments):
    if command == "call":
        await hass.services.async_call(*arguments, blocking=True)
    elif command == "stop":
        await hass.async_stop()
    return {state.entity_id: state.state for state in hass.states.async_all()}


async def main(folder):
    logging.basicConfig(level=logging.WARNING)
    hass = await start(folder)
    while hass.is_running and (line := await asyncio.to_thread(sys.stdin.readline)):
        print(json.dumps(await obey(hass, *json.loads(line))), flush=True)


asyncio.run(main(sys.argv[1]))
