lane: Code-API-Design
description: Design interfaces, as contracts. Keep what existing clients rely on.
kpis: [openapi_valid, breaking_changes]

file_globs:
  deny: ["**/.env*", "**/secrets"]

# Beside the commands of Code-Impl.
commands:
  allow: [buf, openapi-generator-cli, protoc, redocly, spectral]
