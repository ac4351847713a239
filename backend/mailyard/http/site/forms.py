"""A posted form, and what the field macros need to show it again after a refusal."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from litestar.datastructures import UploadFile

from mailyard.errors import Invalid, Refusal


class Fields:
    """`fields["name"]` is the text that was typed, or "" if there was none."""

    def __init__(self, pairs: Iterable[tuple[str, str | UploadFile]] = ()) -> None:
        self._texts: dict[str, list[str]] = {}
        self._files: dict[str, UploadFile] = {}
        for name, value in pairs:
            if isinstance(value, UploadFile):
                self._files[name] = value
            else:  # Browsers send every line break as CRLF.
                self._texts.setdefault(name, []).append(value.replace("\r\n", "\n"))

    def __getitem__(self, name: str) -> str:
        return self._texts.get(name, [""])[-1]

    def __contains__(self, name: str) -> bool:
        return name in self._texts

    def all(self, name: str) -> list[str]:
        return self._texts.get(name, [])

    def integer(self, name: str) -> int | None:
        """None if the field was left empty."""
        text = self[name].strip()
        if text and not (text.removeprefix("-").isdecimal() and len(text) <= 9):
            raise Invalid("Give a whole number of at most nine digits.", field=name)
        return int(text) if text else None

    def file(self, name: str) -> UploadFile:
        if name not in self._files:
            raise Invalid("Choose a file.", field=name)
        return self._files[name]


@dataclass(slots=True)
class FormState:
    """One rendering of a page. Of its forms, only the one that was posted gets the typing and the refusal."""

    csrf_token: str = ""
    path: str = ""
    fields: Fields | None = None
    refusal: Refusal | None = None
    may: Callable[[str, str], bool] = lambda url, method: True
    """Whether the reader's role allows a request. The macros leave out what it does not."""
    shut_dialogs: set[str] = field(default_factory=set)
    barred_forms: int = 0
    refusal_shown: bool = False
    _in_other_form: bool = False
    _ids: dict[str, int] = field(default_factory=dict)

    def enter(self, action: str, also: Iterable[str] = ()) -> str:
        self._in_other_form = all(path.partition("?")[0] != self.path for path in (action, *also))
        return ""

    def bars(self, action: str) -> bool:
        barred = not self.may(action, "POST")
        self.barred_forms += barred
        return barred

    def shut(self, dialog_id: str) -> str:
        self.shut_dialogs.add(dialog_id)
        return ""

    def leave(self) -> str:
        self._in_other_form = False
        return ""

    @property
    def reshown(self) -> bool:
        return self.refusal is not None and not self._in_other_form

    def value(self, name: str, stored: object) -> object:
        if self.reshown and self.fields is not None and name in self.fields:
            return self.fields[name]
        return "" if stored is None else stored

    def chosen(self, name: str, value: object, stored: bool) -> bool:
        return str(value) in self.fields.all(name) if self.reshown and self.fields is not None else stored

    def error(self, name: str | None = None) -> str:
        """The refusal's cause, once: for the field that it names or, with no name, whatever it names."""
        if self.refusal is None or self.refusal_shown or not self.reshown:
            return ""
        if name is not None and name != self.refusal.field:
            return ""
        self.refusal_shown = True
        return self.refusal.cause

    def id(self, name: str) -> str:
        """An element id for a field: its name, numbered if the page repeats it."""
        count = self._ids[name] = self._ids.get(name, 0) + 1
        return name if count == 1 else f"{name}-{count}"
