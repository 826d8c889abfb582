"""What the reports refuse."""


class ReportError(ValueError):
    """Input that no honest table can be made from. The message is for the user."""


class SignatureError(ReportError):
    """Scores computed in different ways would share a column. `keys` are the parts of the signature that differ."""

    def __init__(self, message: str, metric: str, keys: tuple[str, ...]) -> None:
        super().__init__(message)
        self.metric = metric
        self.keys = keys
