"""Clusters the rows of a matrix with Lloyd's algorithm: kmeans.py POINTS.npy CENTRES.npy [COUNT] [ITERATIONS]"""

import sys

import tenure as tn


def improve(points: tn.Tensor, centres: tn.Tensor) -> tn.Tensor:
    """Moves each centre to the mean of the points that are nearest to it. One that has none stays."""
    # A point's own length adds the same to its distance from every centre.
    nearest = tn.argmin(tn.sum(centres * centres, axis=1) - 2 * (points @ centres.T), axis=1)
    sums = tn.scatter_add(tn.zeros_like(centres), nearest, points)
    counts = tn.scatter_add(tn.zeros_like(centres[:, :1], dtype=tn.int32), nearest, 1)
    return tn.where(counts > 0, sums / counts.astype(points.dtype), centres)


def cluster(source: str, target: str, count: int = 256, iterations: int = 5) -> None:
    points = tn.asarray(tn.load(source))
    centres = points[:count]
    for _ in range(iterations):
        centres = improve(points, centres)
    tn.save(target, centres)


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 5:
        sys.exit(__doc__)
    cluster(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
