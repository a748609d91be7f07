"""Random sequences of views, assignments and reads, each mirrored in NumPy."""

import operator

import numpy as np
import oracle
import pytest
import tenure as tn
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from oracle import assert_same, small_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DATA = st.data()


class Mirror(RuleBasedStateMachine):
    """Nothing is read but what a rule reads, so that pending work piles up behind the writes."""

    def __init__(self, device, dtype):
        super().__init__()
        self.device, self.dtype = device, dtype
        self.pairs = []

    def pick(self, data):
        draw = oracle.Draw(data, self.device)
        return draw, *self.pairs[-draw.integer(1, len(self.pairs))]

    def add_copy(self, a, x):
        # NumPy's copies keep the order of their sources, which would decide whether a reshape is a view.
        self.pairs.append((np.array(a, order="C"), x))

    def value_for(self, draw, shape):
        """A number, a new tensor, or a part of a variable, which may overlap what it is assigned to."""
        kind = draw.choice("part", "part", "new", "number")
        if kind == "number":
            return (draw.integer(0, 9),) * 2
        sources = [(a, x) for a, x in self.pairs if a.ndim == len(shape) and all(map(operator.ge, a.shape, shape))]
        if kind == "new" or not sources:
            return draw.pair(draw.narrowed(shape), [self.dtype], small_values)
        a, x = sources[draw.integer(0, len(sources) - 1)]
        starts = [draw.integer(0, whole - side) for whole, side in zip(a.shape, shape, strict=True)]
        part = tuple(slice(start, start + side) for start, side in zip(starts, shape, strict=True))
        order = tuple(slice(None, None, draw.choice(-1, 1)) for _ in shape)
        return np.array(a[part][order]), x[part][order]

    @initialize(data=DATA)
    def start(self, data):
        self.create(data)

    @precondition(lambda self: len(self.pairs) < 4)
    @rule(data=DATA)
    def create(self, data):
        draw = oracle.Draw(data, self.device)
        shape = draw.choice((6, 6), (24,), (2, 3, 4), (5, 40))
        a = draw.generator().permutation(np.prod(shape)).reshape(shape).astype(self.dtype)
        self.add_copy(a, oracle.tensor(a, self.device))

    @rule(data=DATA, advanced=st.sampled_from([False, False, True]))
    def index(self, data, advanced):
        draw, a, x = self.pick(data)
        index = draw.index(a.shape, advanced)
        # NumPy takes an array of rank 0 for an integer, yet copies.
        index = tuple(int(entry) if isinstance(entry, np.ndarray) and entry.ndim == 0 else entry for entry in index)
        result, y = a[index], x[draw.translated(index)]
        if result.size == 0 or result.ndim > 5:
            assert y.shape == result.shape
        elif np.isscalar(result):
            # `+=` would replace a scalar, and the mirror's array of rank 0 is changed in place.
            self.add_copy(result, y[...])
        elif np.shares_memory(result, a):
            self.pairs.append((result, y))
        else:
            self.add_copy(result, y)

    @rule(data=DATA)
    def transpose(self, data):
        draw, a, x = self.pick(data)
        axes = tuple(draw(st.permutations(range(a.ndim))))
        self.pairs.append((a.transpose(axes), tn.permute_dims(x, axes)))

    @rule(data=DATA)
    def reshape(self, data):
        draw, a, x = self.pick(data)
        rows = draw.choice(*(side for side in (2, 3, 4, 6, 1) if a.size % side == 0))
        shape = draw.choice((-1,), (rows, -1), (-1, 1, rows))
        self.pairs.append((a.reshape(shape), tn.reshape(x, shape)))

    @rule(data=DATA)
    def hold_a_pending_result(self, data):
        draw, a, x = self.pick(data)
        b, y = self.value_for(draw, a.shape)
        self.add_copy(a - b, x - y)

    @rule(data=DATA)
    def copy(self, data):
        _, a, x = self.pick(data)
        self.add_copy(a, tn.asarray(x, copy=True))

    @rule(data=DATA, advanced=st.booleans())
    def assign(self, data, advanced):
        draw, a, x = self.pick(data)
        index = draw.index(a.shape, advanced)
        b, y = self.value_for(draw, np.shape(a[index]))
        a[index], x[draw.translated(index)] = b, y

    @rule(data=DATA, change=st.sampled_from([operator.iadd, operator.isub]))
    def change_in_place(self, data, change):
        draw, a, x = self.pick(data)
        b, y = self.value_for(draw, a.shape)
        change(a, b)
        assert change(x, y) is x

    @rule(data=DATA, advanced=st.booleans())
    def add_to_a_part(self, data, advanced):
        draw, a, x = self.pick(data)
        index = draw.index(a.shape, advanced)
        b, y = self.value_for(draw, np.shape(a[index]))
        a[index] += b
        x[draw.translated(index)] += y

    @rule(data=DATA)
    def evaluate(self, data):
        tn.eval(self.pick(data)[2], self.pick(data)[2])

    @rule(data=DATA)
    def read(self, data):
        _, a, x = self.pick(data)
        assert_same(x, a)

    @precondition(lambda self: len(self.pairs) > 1)
    @rule(data=DATA)
    def forget(self, data):
        """What is left may then be the only owner of its memory."""
        del self.pairs[data.draw(st.integers(0, len(self.pairs) - 1))]

    def teardown(self):
        for a, x in self.pairs:
            assert_same(x, a)


@pytest.mark.parametrize(("dtype", "count"), [("int32", 120), ("float16", 20), ("complex64", 20)])
def test_sequences(device, dtype, count):
    run_state_machine_as_test(lambda: Mirror(device, dtype), settings=oracle.settings(count, stateful_step_count=25))
