"""What the package raises. A wrong decision of an engine is none of these: it is a finding in a verdict."""


class OracleError(RuntimeError):
    """The C oracle could not be found or run, so there is no verdict."""


class CaptureError(RuntimeError):
    """The trace does not hold what the engine did, and must not be trusted."""


class UnsupportedSetting(CaptureError, ValueError):
    """A generation was asked for with a setting that a trace cannot describe."""

    def __init__(self, setting: str, reason: str) -> None:
        super().__init__(setting, reason)
        self.setting = setting
        self.reason = reason

    def __str__(self) -> str:
        return f"decodecheck cannot capture {self.setting}: {self.reason}"


class EngineFaultWarning(UserWarning):
    """The generation met a known fault of the engine, which the verdict will not show."""
