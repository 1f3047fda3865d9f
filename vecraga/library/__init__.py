"""The operations behind `vecraga.Library`."""
