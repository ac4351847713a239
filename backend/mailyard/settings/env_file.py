"""A file of settings. Its library passes over a line that it cannot read, and that would leave a default."""

import re
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from mailyard.errors import Misconfigured

ENV_FILE, ENCODING = Path(".env"), "utf-8-sig"


def read_env_file(file: Path, *, optional: bool = False) -> dict[str, str]:
    """Its values by their names in upper case. Lines that name none of our settings may be anything."""
    try:
        text = file.read_text(ENCODING)
    except OSError as error:
        if optional and isinstance(error, FileNotFoundError | IsADirectoryError):
            return {}
        raise Misconfigured(f"{file.absolute()} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Misconfigured(f"{file.absolute()} cannot be read: It is not in UTF-8.") from None
    if "\0" in text:
        raise Misconfigured(f"{file.absolute()} cannot be read: It holds a NUL. Save it as UTF-8.")
    for line in parse_stream(StringIO(text)):
        unread = line.error or (line.key and line.value is None)
        if unread and (name := re.search(r"MAILYARD_\w+", line.original.string.upper())):
            cause = "it must look like NAME=value, with any quote closed"
            raise Misconfigured(f"{name[0]} in {file.absolute()} is wrong: {cause}.")
    return {name.upper(): value or "" for name, value in dotenv_values(stream=StringIO(text)).items()}
