"""The laboratory: simulation, benchmarks, training and the published methods."""
