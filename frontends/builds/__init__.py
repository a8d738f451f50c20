"""Many shaders at once: jobs, the executors that run them, and the cache."""
