"""The Python client of the fwdsearch service, and adapters for MLflow and ValidMind."""

from fs_client.analysis import Analysis
from fs_client.client import Client
from fs_client.errors import Refused, SearchFailed, ServiceError
from fs_client.mlflow_export import log_to_mlflow
from fs_client.records import Dataset, Status
from fs_client.search import Search
from fs_client.validmind_provider import ValidMindProvider
from fs_engine.errors import InputError

__all__ = [
    "Analysis",
    "Client",
    "Dataset",
    "InputError",
    "Refused",
    "Search",
    "SearchFailed",
    "ServiceError",
    "Status",
    "ValidMindProvider",
    "log_to_mlflow",
]
