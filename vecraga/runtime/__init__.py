"""Running things: networks and their weights, worker processes, devices, optional extras and durable writes."""
