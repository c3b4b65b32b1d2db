"""Random cases inside an implementation's scope: draw them, play them, and shrink a failure."""
