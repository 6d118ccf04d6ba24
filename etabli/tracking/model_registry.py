"""`etabli promote`: a model that meets its criteria goes into MLflow's registry."""

from etabli.core.errors import EtabliError, choices
from etabli.core.phrases import failed_criteria
from etabli.core.results import Results
from etabli.engine.selection import Selection
from etabli.settings.sections import Settings
from etabli.tracking.run_contents import contents_of
from etabli.tracking.runs import MODEL, finished_run
from etabli.tracking.store import open_store

ALIAS = "champion"


def promote(settings: Settings, model: str | None) -> str:
    """Register the model, or find it registered, and return the URI that now loads it."""
    selection, results = Selection.load(), Results.load()
    name = model or results.best
    if name not in results.models:
        raise EtabliError(f"there is no model {name!r}. {choices(name, results.models)}")
    if failures := failed_criteria(name, results.models[name]):
        raise EtabliError(" ".join(["not promoted.", *failures]))
    # The registry refuses these two characters in a name.
    registered = settings.tracking.experiment.replace("/", "-").replace(":", "-")
    with open_store(settings.tracking) as store:
        client = store.client
        run = finished_run(store, contents_of(name, settings, selection, results).fingerprint)
        if run is None:
            raise EtabliError(f"{name} is not in MLflow as it stands. Run `etabli run` first.")
        if all(one.name != registered for one in client.search_registered_models(max_results=1000)):
            client.create_registered_model(registered)
        versions = client.search_model_versions(f"run_id = '{run.info.run_id}'")
        version = next((one for one in versions if one.name == registered), None)
        if version is None:
            source = run.data.tags[MODEL]
            version = client.create_model_version(
                registered,
                source,
                run.info.run_id,
                {"model": name},
                model_id=source.rpartition("/")[2],
            )
        client.set_registered_model_alias(registered, ALIAS, version.version)
    return f"{name} is version {version.version} of {registered}: models:/{registered}@{ALIAS}"
