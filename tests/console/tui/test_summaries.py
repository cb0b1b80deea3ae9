import threading

from ops_console.tui.summaries import Summaries
from tests.support.watch import eventually


def test_a_page_goes_on_with_the_last_value_while_a_slow_summary_is_renewed():
    summaries, may_finish = Summaries(), threading.Event()

    def slowly(value):
        return lambda: may_finish.wait(60) and value

    assert summaries.aside("report", slowly("first")) is None
    assert summaries.is_behind
    may_finish.set()
    assert eventually(lambda: summaries.aside("report", slowly("first"))) == "first"

    may_finish.clear()
    summaries.expire()
    assert summaries.aside("report", slowly("second")) == "first"
    may_finish.set()
    eventually(lambda: summaries.aside("report", slowly("second")) == "second")
    summaries.close()
