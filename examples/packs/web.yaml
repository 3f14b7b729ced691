# Commit this as .provost/packs/web.yaml, and set `packs = ["web"]` under [gates] in provost.toml.
description: How the web app talks to the server.
language: [typescript, javascript]
except: "**/*.generated.ts"

terms:
  function: "[(function_declaration) (function_expression) (arrow_function) (method_definition)] @match"
  loop-body: |
    [(for_statement body: (_) @match) (for_in_statement body: (_) @match)]

rules:
  - id: no-fetch
    message: fetch is called outside the API client
    fix: add a function to src/api
    files: code
    except: src/api
    query: |
      ((call_expression function: (identifier) @callee) @match (#eq? @callee "fetch"))
    bad: const user = await fetch("/user");
    good: const user = await cache.fetch("user");

  - id: env-at-import
    message: the environment is read at import
    fix: take the value as an argument
    query: |
      ((member_expression) @match (#eq? @match "process.env") (#not-inside? @match function))
    bad: export const url = process.env.API_URL;
    good: export const url = () => process.env.API_URL;

  # JavaScript has no such node, so this rule is for TypeScript alone.
  - id: no-any
    message: a type is `any`
    fix: use `unknown`, and narrow it
    query: |
      ((predefined_type) @match (#eq? @match "any"))
    bad: "function show(user: any) {}"
    good: "const any: unknown = 1;"

  - id: await-in-loop
    message: requests wait for each other
    fix: consider Promise.all
    severity: warning
    query: |
      ((await_expression) @match (#inside? @match loop-body))
    bad: for (const id of ids) { await load(id); }
    good: for (const user of await loadAll(ids)) { show(user); }
