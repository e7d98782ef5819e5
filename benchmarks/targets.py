"""Prints each figure beside its target, as a row of a table."""


class Targets:
    def __init__(self) -> None:
        self.exit_code = 0

    def at_least(self, what: str, figure: float, target: float) -> None:
        self._tell(what, figure, f"≥ {target:g}", figure >= target)

    def at_most(self, what: str, figure: float, target: float) -> None:
        self._tell(what, figure, f"≤ {target:g}", figure <= target)

    def _tell(self, what: str, figure: float, target: str, holds: bool) -> None:
        print(f"| {what} | {figure:,.2f} | {target} | {'met' if holds else '**missed**'} |", flush=True)
        self.exit_code |= not holds
