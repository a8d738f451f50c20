"""Many shaders at once: jobs, the executors that run them, the cache, and the files that come out."""
