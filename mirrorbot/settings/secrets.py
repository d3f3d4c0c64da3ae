"""Taking a secret's value, at the moment when it is needed."""

from collections.abc import Sequence
from typing import overload

from pydantic import SecretStr

from mirrorbot.errors import MirrorbotError
from mirrorbot.redaction import remember_secret


class UnsetVariable(MirrorbotError):
    """Fails the one mirror or destination that needs the variable."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(
            f"The config needs {' and '.join(names)} from the environment, where "
            f"{'it is not set. Set it' if len(names) == 1 else 'they are not set. Set them'}"
            " and run again."
        )


class UnsetSecret(SecretStr):
    """Stands in for a secret whose variable is not set, and fails when it is read."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(f"unset: {' '.join(names)}")
        self.names = tuple(names)

    def get_secret_value(self) -> str:
        raise UnsetVariable(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnsetSecret) and self.names == other.names

    def __hash__(self) -> int:
        return hash(self.names)

    def _display(self) -> str:
        return self._secret_value


@overload
def reveal(secret: SecretStr) -> str: ...
@overload
def reveal(secret: None) -> None: ...
def reveal(secret: SecretStr | None) -> str | None:
    """The value, which is masked in all output from now on. Raises UnsetVariable."""
    if secret is None:
        return None
    value = secret.get_secret_value()
    remember_secret(value)
    return value
