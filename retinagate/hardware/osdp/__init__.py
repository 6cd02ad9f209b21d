"""OSDP through libosdp: the box as a panel's reader, and as a card reader's panel."""
