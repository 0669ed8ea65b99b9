"""The gpudibs command, which wires the parts together."""
