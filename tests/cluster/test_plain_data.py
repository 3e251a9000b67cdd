import json
import math
from collections import Counter, defaultdict, deque

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crnsim.actors.routing import Packet
from crnsim.cluster import plain_data


def there_and_back(value):
    tree, arrays = plain_data.encode(value, list)
    return plain_data.decode(json.loads(json.dumps(tree)), iter(arrays).__next__, list)


ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()


@given(
    st.recursive(
        ATOMS,
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.tuples(inner, inner)
            | st.dictionaries(st.integers() | st.tuples(st.integers(), st.text()), inner)
        ),
        max_leaves=10,
    )
)
def test_plain_data_comes_back_as_it_was(value):
    assert repr(there_and_back(value)) == repr(value)


def test_containers_keep_their_types_and_what_they_share():
    shared, records = [math.inf, math.nan], np.ones(2, [("a", "i4"), ("b", "f4", 2)])
    value = [
        *(shared, {(1, 2): shared}, records, np.float32(0.1), np.float64(2), {3}, frozenset({4})),
        *(deque([1], 5), defaultdict(list, {1: [2]}), Counter("aab"), Packet(*range(7))),
    ]
    back = there_and_back(value)
    assert repr(back) == repr(value)
    assert back[0] is back[1][1, 2]
