"""Picture sources: a device, a stream, a recording or a spool folder."""
