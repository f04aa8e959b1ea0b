"""What robpca raises and warns."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, the place and the remedy.

    Parameters
    ----------
    message : str
    place : str, optional
        The file or table.

    Attributes
    ----------
    place : str or None

    Examples
    --------
    >>> str(InputError("it is empty.", "plant.csv"))
    'plant.csv: it is empty.'
    """

    def __init__(self, message: str, place: str | None = None) -> None:
        super().__init__(f"{place}: {message}" if place else message)
        self.place = place


class ConvergenceWarning(UserWarning):
    """An iteration stopped at its step limit."""


class MajorityWarning(UserWarning):
    """No clear majority of the rows agrees, so which ones count as outliers is close to arbitrary."""
