"""How the store fails."""

from retinagate.errors import RetinagateError, UsageError


class StoreError(RetinagateError):
    pass


class StoreBusy(StoreError):
    """Another process holds the store."""


class StoreUnwritable(StoreError):
    """The disk is full, read-only or failing. Nothing was changed."""


class DamagedStore(StoreError):
    pass


class DamagedRecord(StoreError):
    """One person's record is not what the store last wrote. Everyone else is unaffected."""

    def __init__(self, person_id: str, name: str | None) -> None:
        super().__init__(
            f"the record of {name or person_id!r} is damaged or was tampered with; "
            "remove it with `users remove`, then enrol the person again"
        )
        self.person_id = person_id


class WrongKey(StoreError):
    exit_status = 2


class NotTheWriter(UsageError):
    """Just now, people are changed at another box only."""


class UnknownPerson(UsageError):
    pass


class UnreadableFile(UsageError):
    """A backup or invitation that is damaged, of another kind, or under another passphrase."""
