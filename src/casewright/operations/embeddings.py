"""The embedder that a project has, if it has one."""

from casewright.base.errors import UsageError
from casewright.embeddings.embedder import INSTALL, Embedder, are_installed
from casewright.embeddings.local import DEFAULT_MODEL, DEFAULT_SIZE, MODULES, LocalModel
from casewright.files.project import SETTINGS_FILE
from casewright.grading.embedders import endpoint_of
from casewright.operations.context import Context
from casewright.settings import NO_MODEL


def find_embedder(here: Context, *, offer: bool = True) -> Embedder | None:
    """Nothing is downloaded unless the settings name it, or the user accepts the offer."""
    chosen = here.settings.embeddings
    if chosen.target:
        return endpoint_of(here.settings, chosen.target, here.project.root)
    if chosen.model == NO_MODEL:
        return None
    if not are_installed(*MODULES):
        if chosen.model:
            raise UsageError("a local embedding model needs more packages", place=SETTINGS_FILE, remedy=INSTALL)
        return None
    model = LocalModel(chosen.model or DEFAULT_MODEL, here.project.root)
    if model.is_here:
        return model
    size = f" ({DEFAULT_SIZE})" if model.name == DEFAULT_MODEL else ""
    download = f"{model.name}{size} from Hugging Face to {model.folder}"
    if not chosen.model and not (offer and here.confirm(f"To compare meanings, download {download}?", default=True)):
        return None
    if chosen.model and model.is_on_hub:
        here.warn(f"Downloading {download}.")
    model.fetch()
    return model


def how_to_embed(here: Context) -> str:
    """For where `find_embedder` found none."""
    if not are_installed(*MODULES):
        return INSTALL
    return f'Set model = "{DEFAULT_MODEL}" under [embeddings] in {SETTINGS_FILE}, which downloads {DEFAULT_SIZE}.'


def warn_without(here: Context, consequence: str) -> None:
    """Unless the user chose to do without."""
    if here.settings.embeddings.model != NO_MODEL:
        here.warn(f"There is no embedding model, so {consequence}. {how_to_embed(here)}")
