lane: Docs
description: Add to the documentation, and keep every line that it has.
kpis: [text_kept]

file_globs:
  allow: ["**/*.{md,MD,Md,markdown}", "**/README.meta.yaml"]
  deny: ["**/.env"]
