"""What heads the report."""

from fs_engine.spec.base import Label, Section


class ReportHeading(Section):
    """For the report's first page. None of it enters `result_sha256`."""

    title: Label | None = None
    author: Label | None = None
    model_id: Label | None = None
    """The model's number in your inventory."""
