"""Where a model comes from: a folder, a config file or the hub. Its own code is never run."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from posenc.encodings.rotary.config_values import Config, load

Source = str | os.PathLike[str]


def extra(name: str) -> ModuleType:
    """Import a package that comes with `posenc[hf]`."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(f"{error.name} is not installed. Run: pip install transformers") from None


def folder_of(source: Source) -> Path | None:
    """The folder that `source` is or lies in, or None if it is a name on the hub."""
    path = Path(source).expanduser()
    if path.exists():
        return path if path.is_dir() else path.parent
    name = os.fspath(source)
    like_a_path = name.startswith((".", "/", "~")) or "\\" in name or name.endswith(".json")
    if like_a_path or name.count("/") > 1 or not isinstance(source, str):
        raise FileNotFoundError(
            f"{name} does not exist. Give a folder, a config.json, or a name on the hub such as "
            "FacebookAI/roberta-base"
        )
    return None


def file_of(source: Source, name: str) -> Path | None:
    """One file of a model, downloaded if need be, or None if the model has no such file."""
    if (folder := folder_of(source)) is not None:
        return folder / name if (folder / name).is_file() else None
    hub = extra("huggingface_hub")
    with explained(source):
        try:
            if hub.try_to_load_from_cache(source, name) is None:
                # Ask once: behind a firewall, the download would retry for minutes before failing.
                url = hub.hf_hub_url(source, name)
                hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
            return Path(hub.hf_hub_download(source, name))
        except hub.errors.RemoteEntryNotFoundError:
            return None


def config_of(source: Any) -> Config:
    """The config of a model, folder, file or name on the hub, as it was saved."""
    if not isinstance(source, (str, os.PathLike)):
        return load(getattr(source, "config", source))
    path = Path(source).expanduser()
    found = path if path.is_file() else file_of(source, "config.json")
    if found is None:
        raise FileNotFoundError(f"{source} has no config.json, so it is no transformers model")
    return load(found)


def pretrained(loader: Any, source: Source, **options: Any) -> Any:
    """`loader.from_pretrained`, for an auto class, a model class or a tokenizer."""
    config_of(source)  # so that a bad name or config gets our short message
    with explained(source):
        return loader.from_pretrained(
            folder_of(source) or source, trust_remote_code=False, **options
        )


@contextmanager
def explained(source: Source) -> Iterator[None]:
    """Give the cause of a failed download in a line or two, however deeply it was wrapped."""
    errors = extra("huggingface_hub.errors")
    endpoint = extra("huggingface_hub.constants").ENDPOINT
    try:
        yield
    except Exception as error:
        causes: list[BaseException] = [error]
        while (cause := causes[-1].__cause__) is not None:
            causes.append(cause)

        def because(*kinds: type) -> bool:
            return any(isinstance(cause, kinds) for cause in causes)

        if because(errors.GatedRepoError):
            raise PermissionError(
                f"{source} is gated: accept its terms at {endpoint}/{source}, then run "
                "`hf auth login`"
            ) from None
        if because(errors.RepositoryNotFoundError, errors.HFValidationError):
            raise FileNotFoundError(
                f"{source} is neither a folder here nor a model at {endpoint}. Check its "
                "spelling; for a private model, run `hf auth login`"
            ) from None
        if because(errors.OfflineModeIsEnabled):
            raise ConnectionError(
                f"{source} is not in the cache, and HF_HUB_OFFLINE is set"
            ) from None
        if because(errors.LocalEntryNotFoundError, errors.HTTPError, ConnectionError):
            reason = str(causes[-1]).split(" for url")[0]
            raise ConnectionError(
                f"could not get {source} from {endpoint} ({reason:.100}). Set HF_ENDPOINT "
                "to a mirror that you can reach, or give a local folder"
            ) from None
        raise
