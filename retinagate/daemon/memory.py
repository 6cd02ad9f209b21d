"""Keeps glibc's allocator from hoarding what decoded pictures have freed."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h

OWN_MAPPING = 4 * 2**20  # bytes, more than a working array; a larger block goes back when freed
SPARE = 16 * 2**20  # bytes of free heap that are kept for the next frame


def limit_hoarding() -> None:
    """Left alone, it keeps a heap for each thread, each as large as the largest picture that it has seen."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_ARENA_MAX, 1)
    mallopt(_M_MMAP_THRESHOLD, OWN_MAPPING)
    mallopt(_M_TRIM_THRESHOLD, SPARE)


def give_back() -> None:
    """A growing index leaves holes in the heap: 40 MB after 100,000 templates."""
    ctypes.CDLL(None).malloc_trim(0)
