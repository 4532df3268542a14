"""What runs on a laptop: the site, the pack builder, the simulator and the benchmarks."""
