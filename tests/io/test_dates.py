from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stancekit
from stancekit import InputError
from stancekit.io.dates import is_day_first, iso, parse_time, seconds_of


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-04T09:30:00.123456789Z",
        "2024-03-04 10:30:00+0100",
        "2024/03/04 09:30",
        "04.03.2024 09:30",
        "04-Mar-2024 09:30AM",
        "Mon Mar 04 09:30:00 +0000 2024",
        "March 4, 2024 11:30 UTC+2",
        "1709544600",
        "1709544600000",
        "45355.3958333333",
        "20240304093000",
    ],
)
def test_spellings_of_one_moment(cell):
    assert iso(parse_time(cell)) == iso(parse_time(cell, day_first=True)) == "2024-03-04T09:30:00Z"


@pytest.mark.parametrize(
    "cell", ["", "soon", "09:30", "12", "March 4", "2024-03-04 09:30 CST", "9" * 30]
)
def test_what_is_no_whole_date_gives_none(cell):
    assert parse_time(cell) is None


@given(st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1)), st.booleans())
def test_one_clear_date_settles_a_column(moment, day_first):
    form = "%d/%m/%Y %H:%M:%S" if day_first else "%m/%d/%Y %H:%M:%S"
    cells = [moment.strftime(form), datetime(2024, 3, 25).strftime(form)]
    assert parse_time(cells[0], is_day_first(cells, "x")) == moment.replace(
        microsecond=0, tzinfo=UTC
    )


def test_doubtful_dates_are_refused_only_where_they_are_needed():
    rows = [{"text": "a", "date": "01/02/2024"}]
    with pytest.raises(InputError, match="--date-order"):
        list(stancekit.read(rows))
    assert len(stancekit.read(rows)) == 1
    assert next(iter(stancekit.read(rows, date_order="day-first"))).created_at.month == 2
    with pytest.raises(InputError, match="mixes"):
        is_day_first(["13/01/2024", "01/13/2024"], "x")


@given(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)))
def test_a_column_reads_as_its_cells_do(time):
    forms = ["%Y-%m-%dT%H:%M:%S.%f+05:30", "%d/%m/%Y %I:%M %p", "%a %b %d %H:%M:%S +0000 %Y"]
    forms += ["%Y-%m-%d", "%Y-%m-%d %H:61", "%H:%M", "%d.%m.%Y, %H:%M:%S", "%Y%m%d", "x"]
    column = [*map(time.strftime, forms), None, ""]
    each = [(own := parse_time(cell, True)) and own.timestamp() for cell in column]
    assert [s if s == s else None for s in seconds_of(pa.array(column), True).tolist()] == each
