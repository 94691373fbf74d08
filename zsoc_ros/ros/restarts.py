"""How a node's process ends, and whether to start it again."""

BAD_INPUT = 2
WATCHDOG = 3
_MOST_IN_A_ROW = 3
_STEADY_S = 60.0


class Restarts:
    def __init__(self) -> None:
        self._in_a_row = 0

    def refusal(self, status: int, lived_s: float) -> str:
        """Return why a process that has ended so should stay down, or nothing."""
        if status == 0:
            return "it was asked to stop"
        if status == BAD_INPUT:
            return "mend the parameter that its log names"
        self._in_a_row = 1 if lived_s > _STEADY_S else self._in_a_row + 1
        # The watchdog's is a fault that passes, such as a GPU's, and it sets its own slow pace.
        if self._in_a_row > _MOST_IN_A_ROW and status != WATCHDOG:
            return f"it has crashed {self._in_a_row} times in a row; its log says why"
        return ""
