"""Compiling and running kernels: the JIT, its cache, SIMD lanes, threads and random numbers."""
