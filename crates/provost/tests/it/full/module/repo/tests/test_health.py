from fastapi.testclient import TestClient

from api.server import app


def test_health() -> None:
    assert TestClient(app).get("/health").json() == "up"
