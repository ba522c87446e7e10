import os

from hypothesis import given, settings
from hypothesis import strategies as st

from xbench.formats import tree

folders = st.lists(st.sampled_from(["a", "b c", ".d", "[a]", "é"]), max_size=3)
files = st.sampled_from(["x.txt", ".y.txt", "*.jpg", "z"])
parts = st.sampled_from(["*", "**", "a", "[ab]*", ".*", "?", "*.txt", "z", "[[]a]"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(folders, files), min_size=3, max_size=12), st.lists(parts, min_size=1, max_size=3))
def test_scanning_finds_what_glob_does(new_folder, paths, pattern):
    root = new_folder()
    for folder, name in paths:
        root.joinpath(*folder).mkdir(parents=True, exist_ok=True)
        root.joinpath(*folder, name).touch()
    scanned = [os.path.relpath(path, root) for path in tree.scan(str(root), "/".join(pattern))]
    assert sorted(scanned) == sorted(tree.matches(str(root), "/".join(pattern)))
