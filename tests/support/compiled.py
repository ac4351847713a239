"""All of a run's SQLite engines share one cache of compiled SQL, which each test would else fill anew."""

from sqlalchemy import create_engine

from mailyard.stores import database


def pytest_configure():
    first = create_engine("sqlite://", query_cache_size=5000, **database.JSON)
    first.connect().close()  # The dialect learns SQLite's version.

    def sharing(url, **options):
        engine = create_engine(url, **options)
        if engine.name == "sqlite":
            engine.dialect, engine._compiled_cache = first.dialect, first._compiled_cache
        return engine

    database.create_engine = sharing
