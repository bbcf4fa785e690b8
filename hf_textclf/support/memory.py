"""Keeping the peaks of a job's stages from adding up."""

import gc


def give_back_memory() -> None:
    """The C allocator keeps what was freed, where the next stage's mapped files and large arrays cannot use it."""
    import pyarrow

    gc.collect()
    pyarrow.system_memory_pool().release_unused()
