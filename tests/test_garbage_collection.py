import gc

import pytest

from evenhand.garbage_collection import pause_garbage_collection


def test_collector_is_enabled_again_after_an_error():
    with pytest.raises(ZeroDivisionError), pause_garbage_collection():
        assert not gc.isenabled()
        raise ZeroDivisionError
    assert gc.isenabled()


def test_disabled_collector_stays_disabled():
    with pause_garbage_collection():
        with pause_garbage_collection():
            pass
        assert not gc.isenabled()
