"""Where NVIDIA lets a vGPU lie in a GPU's memory, from the vGPU and MIG user guides. No host reports this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

Starts = Mapping[int, Sequence[int]]

MOST_TIME_SLICED = 32

# Mixed-size mode: for each framebuffer, where each size may start that `regular_starts` does not cover. All in GB.
IRREGULAR_STARTS: Mapping[int, Starts] = {
    24: {
        1: (0, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18, 20, 21, 23),
        2: (0, 4, 6, 10, 12, 16, 18, 22),
        4: (0, 8, 12, 20),
        8: (0, 16),
    },
    40: {4: (0, 6, 10, 16, 20, 26, 30, 36), 8: (0, 12, 20, 32)},
    48: {
        2: (0, 4, 6, 10, 12, 16, 18, 22, 24, 28, 30, 34, 36, 40, 42, 46),
        4: (0, 8, 12, 20, 24, 32, 36, 44),
        8: (0, 16, 24, 40),
        16: (0, 32),
    },
    80: {
        4: (0, 6, 10, 16, 20, 26, 30, 36, 40, 46, 50, 56, 60, 66, 70, 76),
        8: (0, 12, 20, 32, 40, 52, 60, 72),
        16: (0, 24, 40, 64),
    },
}
ADA_48_STARTS: Starts = {**IRREGULAR_STARTS[48], 1: (0, 5, 6, 11, 12, 17, 18, 23, 24, 29, 30, 35, 36, 41, 42, 47)}

# A GPU with seven compute slices has its memory in eighths. By (slices, eighths), where an instance may start.
SEVEN_SLICES: Mapping[tuple[int, int], Sequence[int]] = {
    (1, 1): (0, 1, 2, 3, 4, 5, 6),
    (1, 2): (0, 2, 4, 6),
    (2, 2): (0, 2, 4),
    (3, 4): (0, 4),
    (4, 4): (0,),
    (7, 8): (0,),
}


def regular_starts(memory_gb: int, size_gb: int) -> Sequence[int]:
    """A half, a quarter, an eighth and so on of the memory starts at each multiple of its size."""
    count, rest = divmod(memory_gb, size_gb)
    return range(0, memory_gb, size_gb) if not rest and _is_power_of_two(count) and count <= MOST_TIME_SLICED else ()


def mig_instance(memory_gb: int, all_slices: int, slices: int, size_gb: int) -> tuple[float, Sequence[float]]:
    """The GB of the MIG instance that holds a type, and where it may start. No start where the layout is not known."""
    if all_slices == 7:
        # The size in a name is rounded: an H200 of 141 GB holds two of 71 GB.
        eighths = round(8 * size_gb / memory_gb)
        return memory_gb * eighths / 8, [memory_gb * start / 8 for start in SEVEN_SLICES.get((slices, eighths), ())]
    if not (_is_power_of_two(all_slices) and _is_power_of_two(slices) and slices <= all_slices):
        return 0, ()
    span = memory_gb * slices / all_slices
    return span, [span * number for number in range(all_slices // slices)]


def _is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0
