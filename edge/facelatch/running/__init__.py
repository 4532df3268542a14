"""The parts that `run`, `replay`, `demo` and the tests all drive."""
