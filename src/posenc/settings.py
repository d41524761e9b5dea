"""Settings that cannot drift apart from what was built from them."""

from typing import Any, ClassVar

from torch import nn


class Configured(nn.Module):
    """A module whose `_settings` are fixed once they are set, and shown by `repr`."""

    _settings: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if self._is_setting(name) and getattr(self, name, value) != value:
            kind = type(self).__name__
            raise AttributeError(
                f"{name} is fixed once a {kind} is built. Build another {kind} with "
                f"{name}={value!r}; load_state_dict carries over any weights that still fit"
            )
        super().__setattr__(name, value)

    def _is_setting(self, name: str) -> bool:
        return any(name in vars(base).get("_settings", ()) for base in type(self).__mro__)

    def extra_repr(self) -> str:
        shown = ((name, getattr(self, name)) for name in self._settings)
        return ", ".join(
            f"{name}={value:g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in shown
        )


def overrides(module: object, base: type, *methods: str) -> bool:
    """Whether the class of `module` replaces any of these methods of `base`."""
    kind = type(module)
    for name in methods:  # noqa: SIM110 (every call of attention asks, and a generator is slow)
        if getattr(kind, name) is not getattr(base, name):
            return True
    return False
