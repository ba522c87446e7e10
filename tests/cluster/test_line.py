import pickle

from distributed.protocol import deserialize_bytes, serialize_bytes

from xbench.cluster import line


def test_a_copy_of_a_line_is_lost_and_closes_nothing():
    original = line.Line()
    try:
        copy = deserialize_bytes(serialize_bytes(original))
        assert isinstance(pickle.loads(line.exchange(copy, None)), ConnectionResetError)
        del copy
        assert not original.connection.poll()
    finally:
        original.close()


def test_trials_get_the_users_variables_but_not_the_nannys(monkeypatch):
    nannys = {"PYTHONHASHSEED": "6640", "OMP_NUM_THREADS": "1"}
    users = {"MALLOC_TRIM_THRESHOLD_": "1073741824", "MKL_NUM_THREADS": "4"}
    for name, value in (nannys | users).items():
        monkeypatch.setenv(name, value)
    environment = line._users_environment()
    assert users.items() <= environment.items() and not nannys.keys() & environment.keys()
