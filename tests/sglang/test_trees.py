"""SGLang's links, as a trace's parents."""

from decodecheck.sglang_trees import read_tree


def test_a_chain_has_no_parents():
    assert read_tree([9, 4, 4], [1, 2, -1], [-1, -1, -1], [0]) == ([0, 1, 2], None)


def test_parents_come_ahead_of_their_children():
    assert read_tree([9, 4, 5, 6], [1, 2, -1, -1], [-1, 3, -1, -1], [0]) == ([0, 1, 3, 2], [-1, -1, 0])


def test_of_equal_siblings_the_walked_one_stays_or_else_the_first():
    padded = ([9, 0, 0, 0], [1, -1, -1, -1], [-1, 2, 3, -1])
    assert read_tree(*padded, [0]) == ([0, 1], [-1])
    assert read_tree(*padded, [0, 2]) == ([0, 2], [-1])
