"""The gpudibs server."""
