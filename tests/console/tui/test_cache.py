import threading

from ops_console.tui.reading.cache import PageCache
from tests.support.processes import eventually


def test_a_page_goes_on_with_the_last_value_while_a_slow_summary_is_renewed():
    cache, may_finish = PageCache(), threading.Event()

    def slowly(value):
        return lambda: may_finish.wait(60) and value

    assert cache.in_background("report", slowly("first")) is None
    assert cache.is_behind
    may_finish.set()
    assert eventually(lambda: cache.in_background("report", slowly("first"))) == "first"

    may_finish.clear()
    cache.expire()
    assert cache.in_background("report", slowly("second")) == "first"
    may_finish.set()
    eventually(lambda: cache.in_background("report", slowly("second")) == "second")
    cache.close()
