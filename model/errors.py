"""The one exception for things that a user can put right."""


class LabError(ValueError):
    """Bad input, with a message that names the cause.

    `code` and `details` let the app say the same thing in the visitor's language.
    """

    def __init__(self, message: str, code: str = "", **details: object) -> None:
        super().__init__(message)
        self.code = code
        self.details = details
