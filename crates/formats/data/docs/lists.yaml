# The facts that are lists of files. Tests and other people's code are in none of them.

entry_points:
  lead: Programs start in
  files: ["**/{__main__,main,manage,server,app,cli,wsgi,asgi}.py", "**/main.{rs,go,c,cc,cpp}", "**/src/bin/*.rs",
          "**/{main,server,cli}.{js,mjs,ts}", "**/Main.java"]
manifests:
  lead: The build and its dependencies are declared in
  files: ["{Cargo.toml,pyproject.toml,setup.py,package.json,go.mod,pom.xml,CMakeLists.txt,Makefile,Gemfile}",
          "requirements*.txt", "build.gradle*"]
settings:
  lead: Settings are kept in
  files: ["**/.env.{example,sample,template}", "{config,settings}.{yaml,yml,toml,json}", "**/{config,settings}.py"]
pipelines:
  lead: Automatic checks and releases are set up in
  files: [".github/workflows/*.{yml,yaml}", .gitlab-ci.yml, .circleci/config.yml, Jenkinsfile, .pre-commit-config.yaml]
deployment:
  lead: Deployment is described by
  files: ["**/{Dockerfile,Containerfile}*", "**/{docker-compose,compose}*.{yml,yaml}", "**/{Chart,kustomization}.yaml",
          "**/main.tf", "{Procfile,fly.toml,serverless.yml,vercel.json}"]
contributing:
  lead: More for contributors is in
  files: ["{CONTRIBUTING,CODE_OF_CONDUCT}*", "{.github,docs}/CONTRIBUTING*", ".github/{pull_request_template,PULL_REQUEST_TEMPLATE}.md"]
licences:
  lead: The terms are in
  files: ["{LICENSE,LICENCE,COPYING,NOTICE,UNLICENSE}*"]
ownership:
  lead: Owners are named in
  files: ["**/CODEOWNERS", "{MAINTAINERS,GOVERNANCE}*"]
migrations:
  lead: The migrations are
  files: ["**/{migrations,migrate}/*.{sql,py,rb,js,ts}", "**/alembic/versions/*.py"]
api_documents:
  lead: The API is specified in
  files: ["**/{openapi,swagger}.{json,yaml,yml}"]
webhooks:
  lead: Webhooks are handled in
  files: ["**/*webhook*.{py,rs,go,js,ts,java}"]
integrations:
  lead: Outside systems are reached through
  files: ["**/{integrations,connectors,adapters}/*.{py,rs,go,js,ts,java}", "**/*_{client,adapter}.{py,rs,go,js,ts}"]
agents:
  lead: Agents are defined in
  files: ["**/agents/*.{py,rs,go,js,ts,java,yaml}"]
memory:
  lead: The code for both is in
  files: ["**/memory/*.{py,rs,go,js,ts,java}", "**/tool_registry.*"]
decisions:
  lead: The records so far are
  files: ["docs/adr/[0-9]*.md"]
