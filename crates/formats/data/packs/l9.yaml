language: python
module:
  max_files: 8
  max_lines_per_file: 500
  max_lines: 3000
  readme_sections:
    [Quick Start, Environment Variables, Architecture, Wiring Instructions, API Reference, Troubleshooting]
