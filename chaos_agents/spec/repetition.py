"""When a campaign runs by itself."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from chaos_agents.base.model import Model

HISTORY_LIMIT = 5


def _next(cron: str, after: datetime) -> datetime | None:
    from cronsim import CronSim, CronSimError  # Shims never need it.

    try:
        return next(CronSim(cron, after), None)
    except CronSimError as error:
        raise ValueError(f"{str(error).lower()}; write five fields, such as `0 3 * * 1-5`") from None


class Repetition(Model):
    """Runs the campaign again and again, in a cluster. A time that comes during a run is skipped."""

    cron: str = Field(max_length=200)
    """Minute, hour, day, month and weekday, such as `*/15 * * * *`."""
    time_zone: str = Field(default="UTC", max_length=64)
    """A name such as Europe/Berlin."""
    history_limit: int = Field(default=HISTORY_LIMIT, ge=0, le=50)
    """How many earlier runs are kept, beside the latest."""

    @field_validator("cron")
    @classmethod
    def _comes_to_pass(cls, cron: str) -> str:
        if len(cron.split()) != 5:
            raise ValueError("write five fields (minute, hour, day, month, weekday), such as `0 3 * * 1-5`")
        if _next(cron, datetime.now()) is None:
            raise ValueError("that day never comes; correct the day or the month")
        return cron

    @field_validator("time_zone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("write a name from the time zone database, such as Europe/Berlin") from None
        return name

    def next_after(self, moment: datetime) -> datetime | None:
        return _next(self.cron, moment.astimezone(ZoneInfo(self.time_zone)))
