"""The models that a spec can ask for."""

from fs_engine.families.listing import ModelListing, catalogue
from fs_service.dependencies import TheCaller, project_router

router = project_router("models")


@router.get("/models")
def list_models(_: TheCaller) -> list[ModelListing]:
    """Each kind of model and each estimator that this server allows, with its options."""
    return catalogue()
