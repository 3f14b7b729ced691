# shellcheck shell=bash
# A virtual environment with FastAPI and pytest, in which generated modules are tested and probed.

fetch() {
  python3 -m venv venv
  venv/bin/pip install --quiet fastapi==0.118.0 httpx==0.28.1 pydantic==2.11.9 structlog==25.4.0 \
    pytest==8.4.2 pytest-asyncio==1.2.0 python-multipart==0.0.20
}
