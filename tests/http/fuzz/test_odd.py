import pytest
from sqlalchemy import Column, Integer, MetaData, String, Table, create_engine

from tests.http.fuzz.odd import as_strict_as_postgresql


@pytest.mark.parametrize("row", [{"name": "a\0"}, {"name": "abcd"}, {"count": 2**31}])
def test_what_only_sqlite_would_take_is_refused(row):
    table = Table("things", MetaData(), Column("name", String(3)), Column("count", Integer))
    with as_strict_as_postgresql(), create_engine("sqlite://").begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), {"name": "abc", "count": 2**31 - 1})
        with pytest.raises(ValueError, match="PostgreSQL would refuse"):
            connection.execute(table.insert(), row)
