"""Signs the JSON web token with which the App speaks for itself."""

from mirrorbot.errors import UsageError
from mirrorbot.settings.model import App
from mirrorbot.settings.secrets import reveal


def signed_jwt(settings: App) -> str:
    from github import Auth
    from jwt import PyJWTError

    settings.require_variables()
    try:
        return Auth.AppAuth(settings.id, _private_key(settings)).create_jwt()
    # A public key gets as far as being asked to sign.
    except (PyJWTError, ValueError, TypeError, AttributeError, AssertionError):
        raise UsageError(
            "The App's private key is not an RSA private key in PEM form. Give the whole .pem "
            "file that GitHub made, from its BEGIN line to its END line."
        ) from None


def _private_key(settings: App) -> str:
    if settings.private_key_file is None:
        # Many secret stores can hold only one line.
        return (reveal(settings.private_key) or "").replace("\\n", "\n")
    try:
        return settings.private_key_file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(
            f"Cannot read the App's key {settings.private_key_file}: {error.strerror}."
        ) from None
