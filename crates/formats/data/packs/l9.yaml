# The conventions of L9. To change them, commit a copy of this file as .provost/packs/l9.yaml.
description: The conventions of L9's Python modules.
language: python

module:
  max_files: 8
  max_lines_per_file: 500
  max_lines: 3000
  readme_sections:
    - Quick Start
    - Environment Variables
    - Architecture
    - Wiring Instructions
    - API Reference
    - Troubleshooting

guidance:
  - Log with `structlog.get_logger(__name__)`, a snake_case event name first and fields by keyword.
  - Routes take services from `request.app.state` and hand them on as arguments.
  - A failed authentication is a 401. Any later error is logged and answered with 200.
  - Policies are tried by priority, the first match decides, and no match denies. They can be injected or loaded from a folder.
  - Each evaluation of policies emits an audit packet, with the correlation id and the thread's UUID where there are any.
  - The executor's loop is shared by all agents, and has no logic for a single one.

terms:
  # Where code runs.
  function: "[(function_definition) (lambda)] @match"
  not-at-import: |
    (function_definition body: (block) @match)
    (lambda) @match
    ((if_statement condition: (_) @test consequence: (block) @match)
      (#match? @test "^__name__ *== *.__main__.$"))
  inner-function: |
    ([(function_definition) (lambda)] @match (#inside? @match function))
  branch: "[(if_statement) (conditional_expression) (boolean_operator)] @match"
  expected-failure: |
    ((with_statement (with_clause) @with) @match (#match? @with "[rR]aises"))

  # Imports and names.
  import: "[(import_statement) (import_from_statement)] @match"
  imported-module: |
    (import_statement name: (dotted_name) @match)
    (import_statement name: (aliased_import name: (dotted_name) @match))
    (import_from_statement module_name: (dotted_name) @match)
    ((call function: (_) @load arguments: (argument_list . (string (string_content) @match)))
      (#match? @load "(^|[.])(import_module|__import__)$"))
  imported-name: |
    (import_statement name: (dotted_name . (identifier) @match))
    (import_from_statement name: (dotted_name (identifier) @match))
    ((aliased_import name: (_) @name alias: (identifier) @match) (#not-eq? @name @match))
  import-probe: |
    ((try_statement body: (block) @match (except_clause) @except)
      (#match? @except "^except[^:]*(Import|ModuleNotFound)Error"))
  label: |
    (attribute attribute: (identifier) @match)
    (keyword_argument name: (identifier) @match)
  names-in-strings: |
    (type) @match
    ([(assignment left: (identifier) @all) (augmented_assignment left: (identifier) @all)] @match
      (#eq? @all "__all__"))
    ((call function: (_) @callee) @match (#match? @callee "(^|[.])(cast|TypeVar)$|^__all__[.]"))
    ((subscript value: (identifier) @generic) @match
      (#match? @generic "^([A-Z][a-z]|(list|dict|set|tuple|type)$)"))
  use: |
    ((identifier) @match (#not-inside? @match import) (#not-fits? @match label))
    ((string_content) @match (#inside? @match names-in-strings))
  member: |
    (function_definition name: (identifier) @match)
    (class_definition body: (block (expression_statement (assignment left: (identifier) @match))))
    (assignment left: (attribute attribute: (identifier) @match))
  class-name: |
    (class_definition name: (identifier) @match)
  global-name: (global_statement (identifier) @match)

  # Services and the environment.
  service: |
    ((call function: (_) @callee) @match
      (#match? @callee "(^|[.])([A-Z]\\w*)?(Service|Client|Repository|Registry|Engine|Store|Validator|Adapter|Manager|Executor|Runtime|Session|Pool|Connection|Redis|OpenAI|Anthropic)$")
      (#not-match? @callee "(^|[.])((After|Before|Plain|Wrap)Validator|TypeAdapter)$"))
    ((call function: (_) @callee) @match
      (#match? @callee "(^|[.])((get|create|make|build)_\\w*(service|client|engine|pool)|boto3[.](client|resource)|[rR]edis[.]from_url)$"))
  name-from-os: |
    ((import_from_statement module_name: (_) @os name: (dotted_name) @match)
      (#eq? @os "os") (#any-of? @match "environ" "getenv"))
    ((import_from_statement module_name: (_) @os name: (aliased_import name: (_) @name alias: (_) @match))
      (#eq? @os "os") (#any-of? @name "environ" "getenv"))
  environment: |
    ((attribute object: (identifier) attribute: (identifier) @name) @match (#any-of? @name "environ" "getenv"))
    ((identifier) @match (#named-in? @match name-from-os) (#fits? @match use))
  environment-reader: |
    ((function_definition name: (identifier) @match body: (block) @body)
      (#has? @body environment) (#not-has? @body function))

  # Dictionaries and models.
  dict: |
    [(dictionary) (dictionary_comprehension)] @match
    ((call function: (identifier) @callee) @match (#eq? @callee "dict"))
  dict-variable: |
    ((assignment left: (identifier) @match right: (_) @value) (#fits? @value dict))
  other-variable: |
    ((assignment left: (identifier) @match right: (_) @value) (#not-fits? @value dict))
  raw-dict: |
    ([(dictionary) (dictionary_comprehension) (call)] @match (#fits? @match dict))
    ((identifier) @match
      (#named-in? @match dict-variable function) (#not-named-in? @match other-variable function))
  model: |
    ((class_definition superclasses: (_) @bases) @match (#match? @bases "BaseModel\\b"))
  model-name: |
    ((class_definition name: (identifier) @match) @class (#fits? @class model))
  field: |
    (class_definition body: (block (expression_statement (assignment left: (identifier) @match type: (_)))))
  returned-name: (return_statement (identifier) @match)
  returned-dict: |
    (return_statement (dictionary) @match)
    ((assignment left: (identifier) @name right: (dictionary) @match)
      (#named-in? @name returned-name function) (#not-named-in? @name other-variable function))
  returned-key: |
    ((dictionary (pair key: (string (string_content) @match))) @dict (#fits? @dict returned-dict))
  telling-key: |
    ((pair key: (string (string_content) @match))
      (#not-any-of? @match "ok" "status" "completed" "success" "message" "detail" "error"))
  ok-key: |
    ((pair key: (string (string_content) @match)) (#eq? @match "ok"))
  handler: |
    ((function_definition name: (identifier) @name) @match (#match? @name "^_?handle"))
    ((decorated_definition (decorator) @route) @match (#match? @route "[.](get|post|put|patch|delete)[(]"))
  acknowledgement: |
    ((dictionary) @match (#inside? @match handler) (#has? @match ok-key))
  serializer: |
    ((function_definition name: (identifier) @name) @match
      (#match? @name "^_*(to_|as_|dict$|getstate)|dump|seriali[sz]e|_(dict|json|payload|body|kwargs|fields|row)$"))
    ((decorated_definition (decorator) @hook) @match (#match? @hook "validator|serializer"))
  model-returner: |
    ((function_definition return_type: (type (identifier) @type)) @match (#named-in? @type model-name))
    ((function_definition return_type: (type (identifier) @type)) @match
      (#has? @match returned-dict) (#named-in? @type imported-name) (#not-eq? @type "Any")
      (#named-elsewhere? @type model-name))
  packet-model: |
    ((class_definition name: (identifier) @name superclasses: (_) @bases) @match
      (#eq? @name "PacketEnvelopeIn") (#match? @bases "^[(](pydantic[.])?BaseModel[)]$"))
  packet-model-name: |
    ((class_definition name: (identifier) @match) @class (#fits? @class packet-model))
  packet-field: |
    ((assignment left: (identifier) @match) (#inside? @match packet-model))
    ((keyword_argument name: (identifier) @name value: (string) @match)
      (#match? @name "alias$") (#inside? @match packet-model))

  # Threads.
  thread-value: |
    ([(assignment left: (_) @name right: (_) @match) (keyword_argument name: (_) @name value: (_) @match)]
      (#match? @name "(^|[.])_?thread_(uu)?id$") (#not-named-in? @name uuid5-seed function))
    ((pair key: (string (string_content) @name) value: (_) @match) (#match? @name "^thread_(uu)?id$"))
    ((return_statement (_) @match) (#inside? @match thread-maker))
  thread-maker: |
    ((function_definition name: (identifier) @name) @match
      (#match? @name "^_?((get|make|build|create|derive|compute|generate|new)_)?thread_(uu)?id(_for|_of)?$"))
  uuid5-seed: |
    ((call function: (_) @callee arguments: (argument_list (_) (identifier) @match))
      (#match? @callee "(^|[.])uuid5$"))
  built-string: |
    (string (string_content) (interpolation)) @match
    (string (interpolation) [(string_content) (interpolation)]) @match
    (binary_operator (string)) @match
    (binary_operator (binary_operator (string))) @match
    (call function: (attribute object: (string))) @match
  random-variable: |
    ((assignment left: (identifier) @match right: (call) @value)
      (#match? @value "^(str[(])?(uuid[.])?uuid[14][(]"))
  other-argument: |
    ((keyword_argument name: (identifier) @name) @match
      (#not-match? @name "^default") (#inside? @match thread-value))
  namespace-value: |
    ((assignment left: (_) @name right: (_) @match) (#match? @name "(?i)namespace|(^|_)ns$"))

  # Tests.
  status-word: |
    ([(identifier) (string_content)] @match
      (#any-of? @match "ok" "completed" "status" "status_code" "success" "is_success"))
  status: |
    ((attribute attribute: (identifier) @name) @match (#fits? @name status-word))
    ((attribute object: (attribute attribute: (identifier) @name) attribute: (identifier) @part) @match
      (#fits? @name status-word) (#any-of? @part "value" "name"))
    ((subscript subscript: (string (string_content) @name)) @match (#fits? @name status-word))
    ((call function: (attribute attribute: (identifier) @get) arguments: (argument_list . (string (string_content) @name))) @match
      (#eq? @get "get") (#fits? @name status-word))
    ((dictionary (pair)) @match (#not-has? @match telling-key) (#not-has? @match error-key))
  error-key: |
    ((pair key: (string (string_content) @match)) (#any-of? @match "message" "detail" "error"))
  # The status of a refusal is what an error policy promises, and so a contract.
  refusal: |
    ((integer) @match (#match? @match "^[45]\\d\\d$"))
    ((identifier) @match (#match? @match "^(HTTP_[45]|UNAUTHORIZED|FORBIDDEN|BAD_REQUEST|NOT_FOUND|expected)"))
  status-check: |
    ([(attribute) (subscript) (call)] @match (#fits? @match status))
    ((not_operator argument: (_) @value) @match (#fits? @value status))
    ((comparison_operator (_) @side) @match (#fits? @side status) (#not-has? @match refusal))
    ((comparison_operator . (identifier)) @match (#match? @match " is not None$"))
    (true) @match
  assertion: |
    (assert_statement) @match
    ((call function: (_) @callee) @match
      (#match? @callee "(^|[.])_?(assert|expect)\\w*$|^_?check_|(^|[.])(raises|warns)$"))
  status-assertion: |
    ((assert_statement . (_) @claim) @match (#fits? @claim status-check))
    ((assert_statement . (parenthesized_expression (_) @claim)) @match (#fits? @claim status-check))
    ((assert_statement . (boolean_operator left: (_) @left right: (_) @right)) @match
      (#fits? @left status-check) (#fits? @right status-check))
    ((call function: (attribute attribute: (identifier) @method) arguments: (argument_list (_) @claim)) @match
      (#match? @method "^assert(True|False)$") (#fits? @claim status-check))
    ((call function: (attribute attribute: (identifier) @method) arguments: (argument_list (_) @side)) @match
      (#match? @method "^assert(Equal|Is|In)$") (#fits? @side status) (#not-has? @match refusal))
  contract-assertion: |
    ([(assert_statement) (call)] @match (#fits? @match assertion) (#not-fits? @match status-assertion))

  # Tools and governance.
  tool-name: |
    ([(identifier) (attribute) (subscript)] @match (#match? @match "^([\\w.]+[.])?tool_name$|^[\\w.]+\\[.tool_name.\\]$"))
  evaluation: |
    ((function_definition name: (identifier) @name) @match
      (#match? @name "^_?(evaluate(_polic\\w+|_request|_action)?|authori[sz]e|is_(allowed|authori[sz]ed|permitted)|check_(polic|permission|access)\\w*)$"))
  failure-path: |
    ((except_clause) @match (#inside? @match evaluation))
  waiting: |
    (await) @match
    (with_statement "async") @match
    (for_statement "async") @match
  idle-coroutine: |
    ((function_definition "async") @match (#not-has? @match waiting))

  # Memory of what was seen.
  seen-name: |
    ((assignment left: (attribute attribute: (identifier) @match) right: (_) @empty)
      (#match? @match "(?i)(^|_)(seen|dedupe?|processed|idempotency)(_|$)")
      (#match? @empty "^([{][}]|\\[\\]|(\\w+[.])?(set|dict|list|OrderedDict|deque)[(][)]|(\\w+[.])?defaultdict[(]\\w*[)])$"))
    ((assignment left: (identifier) @match right: (_) @empty)
      (#match? @match "(?i)(^|_)(seen|dedupe?|processed|idempotency)(_|$)")
      (#match? @empty "^([{][}]|\\[\\]|(\\w+[.])?(set|dict|list|OrderedDict|deque)[(][)]|(\\w+[.])?defaultdict[(]\\w*[)])$")
      (#not-inside? @match function))
  evicted: |
    ((call function: (attribute object: (_) @match attribute: (identifier) @method))
      (#any-of? @method "pop" "popitem" "popleft" "discard" "remove" "clear" "difference_update"))
    (delete_statement (subscript value: (_) @match))
    (assignment left: (_) @match right: [(dictionary_comprehension) (set_comprehension) (list_comprehension)])
    ((call function: (_) @callee arguments: (argument_list) @match) (#match? @callee "evict|prune|expire|purge"))
  clock: |
    ((identifier) @match (#match? @match "(?i)ttl|expir|max_age|monotonic|clock|^(time|now|utcnow)$"))
  timeless-file: |
    ((module) @match (#not-has? @match clock))

rules:
  - id: AP1
    message: a service is a module-level singleton
    fix: make it at startup and pass it as an argument
    files: code
    query: |
      ((call) @match (#fits? @match service) (#not-inside? @match not-at-import))
      ((assignment left: (identifier) @name right: (call) @match)
        (#fits? @match service) (#named-in? @name global-name function))
    bad:
      - _substrate = MemorySubstrateService()
      - "_client: httpx.AsyncClient = httpx.AsyncClient(timeout=5)"
      - |
        class Sender:
            client = httpx.AsyncClient()
      - "def send(client=httpx.AsyncClient()): ..."
      - |
        def registry():
            global _registry
            _registry = ToolRegistry()
    good: |
      logger = structlog.get_logger(__name__)
      router = APIRouter()
      THREAD_NAMESPACE = uuid5(NAMESPACE_DNS, "mail.l9.internal")
      Name = Annotated[str, AfterValidator(strip)]
      def start(app):
          app.state.client = httpx.AsyncClient()
      def route(service=Depends(get_service)): ...
      if __name__ == "__main__":
          service = MailService()

  - id: AP2
    message: a packet is a plain dict
    fix: build a PacketEnvelopeIn
    files: code
    query: |
      ((call function: (_) @callee arguments: (argument_list . (_) @match))
        (#match? @callee "(^|[.])(write|store|ingest|save|emit)_packet$") (#fits? @match raw-dict))
      ((call function: (_) @callee arguments: (argument_list (keyword_argument name: (_) @name value: (_) @match)))
        (#match? @callee "(^|[.])(write|store|ingest|save|emit)_packet$")
        (#any-of? @name "packet" "packet_in" "envelope") (#fits? @match raw-dict))
    bad:
      - 'substrate.write_packet({"type": "mail.in"})'
      - substrate.write_packet(packet_in=dict(type="mail.in"))
      - |
        async def store(substrate):
            packet = {"id": 1, "type": "mail.in"}
            await substrate.store_packet(packet)
    good: |
      def describe():
          packet = {"size": 1}
      async def store(substrate):
          payload = {"subject": "Hello"}
          packet = PacketEnvelopeIn(packet_type="mail.in", payload=payload)
          await substrate.write_packet(packet)
          await substrate.write_packet(PacketEnvelopeIn(payload={"a": 1}))

  - id: AP3
    message: the environment is read at import
    fix: read it at startup and pass it through app.state
    files: code
    query: |
      ([(attribute) (identifier)] @match (#fits? @match environment) (#not-inside? @match not-at-import))
      ((call function: (identifier) @callee) @match
        (#not-inside? @match not-at-import) (#named-in? @callee environment-reader))
    bad:
      - SECRET = os.environ.get("SECRET")
      - |
        class Settings:
            secret = os.environ["SECRET"]
      - 'def verify(secret=os.getenv("SECRET")): ...'
      - |
        from os import getenv as setting
        SECRET = setting("SECRET")
      - |
        def secret():
            return os.getenv("SECRET")
        SECRET = secret()
    good: |
      from os import getenv
      HELP = "set os.environ first"
      def start(app):
          app.state.secret = os.environ.get("SECRET") or getenv("OLD_SECRET")
      class Settings(BaseModel):
          secret: str = Field(default_factory=lambda: os.getenv("SECRET"))

  - id: AP4
    message: aiohttp is imported
    fix: use an injected httpx.AsyncClient
    query: |
      ([(dotted_name) (string_content)] @match (#match? @match "^aiohttp([.]|$)") (#fits? @match imported-module))
    bad:
      - import os, aiohttp
      - import aiohttp.web as web
      - from aiohttp import ClientSession
      - client = importlib.import_module("aiohttp")
    good: |
      import httpx  # not aiohttp
      from docs import aiohttp_notes
      REPLACED = "aiohttp"

  - id: AP5
    message: a thread's id is a string
    fix: use uuid5(MODULE_THREAD_NAMESPACE, text)
    files: code
    query: |
      ([(string) (binary_operator) (call)] @match (#fits? @match thread-value) (#fits? @match built-string))
      ((assignment right: (string . (string_start) . (string_content) @text . (string_end)) @match)
        (#not-match? @text "^[0-9a-fA-F-]{36}$") (#fits? @match thread-value))
    bad:
      - thread_id = f"mail:{team}:{channel}"
      - thread_id = "inbox"
      - self.thread_id = team + ":" + channel
      - store(thread_uuid=":".join(keys))
      - |
        def make_thread_id(team):
            return "mail:%s" % team
    good: |
      def store(event):
          thread_string = f"mail:{event.team}:{event.channel}"
          thread_uuid = str(uuid5(MODULE_THREAD_NAMESPACE, thread_string))
          logger.info("stored", thread_id=f"{thread_uuid}")
      def derive(event):
          thread_id = f"mail:{event.team}"
          return uuid5(MODULE_THREAD_NAMESPACE, thread_id)

  - id: AP6
    message: a thread's id is random
    fix: derive it with uuid5
    files: code
    query: |
      ((identifier) @match (#any-of? @match "uuid4" "uuid1")
        (#inside? @match thread-value) (#not-inside? @match other-argument))
      ((identifier) @match (#fits? @match thread-value) (#named-in? @match random-variable function))
      ((call function: (identifier) @str arguments: (argument_list (identifier) @name)) @match
        (#eq? @str "str") (#fits? @match thread-value) (#named-in? @name random-variable function))
    bad:
      - thread_id = str(uuid4())
      - packet = Packet(thread_uuid=given or uuid.uuid4())
      - "thread_id: UUID = Field(default_factory=uuid4)"
      - |
        fresh = uuid4()
        payload = {"thread_id": str(fresh)}
    good: |
      correlation_id = str(uuid4())
      packet = Packet(packet_id=uuid4(), thread_id=uuid5(NAMESPACE, key))
      thread_id = open_thread(key, request_id=uuid4())

  - id: AP7
    message: a type hint is missing
    fix: annotate every parameter and the result
    files: code
    query: |
      ((function_definition name: (identifier) @match !return_type) (#not-eq? @match "__init__"))
      ((parameters [(identifier) (default_parameter) (list_splat_pattern) (dictionary_splat_pattern)] @match)
        (#not-any-of? @match "self" "cls"))
    bad:
      - "def handle(payload: dict): ..."
      - "async def handle(payload) -> None: ..."
      - "def handle(retries=3) -> None: ..."
      - "def handle(**options) -> None: ..."
    good: |
      class Adapter:
          def __init__(self, secret: str): ...
          @classmethod
          def make(cls, a: int, /, *rest: str, retries: int = 3, **options: Any) -> "Adapter":
              return sorted(rest, key=lambda word: word)

  - id: AP8
    message: a type error is silenced
    fix: correct the types
    query: |
      ((comment) @match
        (#match? @match "^#\\s*((type|pyright):\\s*ignore|mypy:\\s*ignore-errors)|\\s#\\s*type:\\s*ignore(\\[.*\\])?\\s*$"))
    bad:
      - "count = size()  # type: ignore"
      - "count = size()  #type:ignore[assignment]"
      - "count = size()  # noqa: E501  # type: ignore"
    good: |
      # The event's type: ignore it if it is unknown.
      BANNED = "# type: ignore"

  - id: AP9
    message: an import is unused
    fix: remove it
    except: ["**/__init__.py", "**/conftest.py"]
    query: |
      ((identifier) @match
        (#fits? @match imported-name) (#not-named-in? @match use) (#not-inside? @match import-probe))
    bad:
      - import os.path
      - |
        from typing import Any, List
        value: Any = "List"  # List
      - |
        import json as codec
        json = response.codec(codec=1)
    good: |
      from __future__ import annotations
      import os.path
      from models import Event, Exported, Quoted, Shown, Same as Same
      try:
          import uvloop
      except ImportError:
          pass
      __all__ = ["Exported"]
      def load(event: Event) -> "list[Quoted]":
          return os.path.join(f"{Shown}")

  - id: AP10
    message: a dict is returned where a model exists
    fix: return the model
    files: code
    query: |
      ((dictionary) @match (#fits? @match returned-dict) (#has? @match telling-key)
        (#not-inside? @match serializer) (#not-fits? @match acknowledgement)
        (#shaped-like? @match returned-key model field))
      ((dictionary) @match (#fits? @match returned-dict)
        (#not-inside? @match inner-function) (#inside? @match model-returner))
      ((class_definition name: (identifier) @class body: (block
        (function_definition name: (identifier) @method return_type: (type) @match)))
        (#match? @class "Executor(Service)?$") (#match? @method "^(execute|run)(_task|_agent_task)?$")
        (#match? @match "^(typing[.])?[dD]ict\\b"))
    given: |
      class ToolCallResult(BaseModel):
          call_id: str
          tool_id: str
          success: bool
      class Reply(BaseModel):
          ok: bool
          error_logged: bool
    bad:
      - |
        def dispatch(call) -> Dict[str, Any]:
            return {"call_id": call.id, "tool_id": call.tool_id, "success": True}
      - |
        def dispatch(call) -> dict:
            result = {"call_id": call.id, "tool_id": call.tool_id}
            return result
      - |
        from tools import ToolCallResult
        def dispatch(call) -> ToolCallResult:
            return {"success": True}
      - |
        class AgentExecutor:
            async def execute(self, task) -> Dict[str, Any]: ...
    good: |
      async def handle_mail_event(payload) -> Dict[str, Any]:
          return {"ok": True, "error_logged": True}
      def headers(call) -> Dict[str, str]:
          return {"call_id": call.id, "accept": "text/plain"}
      def to_dict(result) -> Dict[str, Any]:
          return {"call_id": result.call_id, "tool_id": result.tool_id}

  - id: AP11
    message: a test asserts only a status
    fix: assert the fields of the contract too
    files: tests
    query: |
      ((function_definition name: (identifier) @match body: (block) @body) (#match? @match "^test")
        (#has? @body status-assertion) (#not-has? @body contract-assertion))
    bad:
      - |
        def test_event(client):
            response = client.post("/mail")
            assert response.status_code == 200, "it was refused"
            assert response.json()["ok"] is True
            assert response.json() == {"ok": True}
      - |
        async def test_run(executor):
            result = await executor.run()
            assert result is not None
            assert result.ok and result.status == Status.COMPLETED
      - |
        def test_run(self):
            self.assertTrue(run().completed)
            self.assertEqual(run().status, "completed")
    good: |
      def test_event(client):
          response = client.post("/mail")
          assert response.status_code == 200
          assert response.json()["thread_uuid"] == THREAD
      def test_duplicate(client, substrate):
          assert client.post("/mail").ok
          substrate.write_packet.assert_awaited_once()
      def test_bad_signature(client):
          assert client.post("/mail").status_code == 401

  - id: IMPORT-LOGGING
    message: logging is imported
    fix: use structlog
    query: |
      ([(dotted_name) (string_content)] @match (#match? @match "^logging([.]|$)") (#fits? @match imported-module))
    bad: [import logging, from logging.handlers import QueueHandler]
    good: |
      import structlog
      from .logging import configure
      from core import logging

  - id: IMPORT-SUBSTRATE
    message: SubstrateService does not exist
    fix: import MemorySubstrateService
    query: |
      ((import_from_statement module_name: (_) @module name: [(dotted_name) @match (aliased_import name: (_) @match)])
        (#match? @module "(^|[.])substrate_service$") (#eq? @match "SubstrateService"))
    bad:
      - from memory.substrate_service import SubstrateService
      - from memory.substrate_service import SubstrateService as Service
    good: from memory.substrate_service import MemorySubstrateService as SubstrateService

  - id: TOOL-ID
    message: tool_name is used as a tool's identity
    fix: look up, authorize and dispatch by tool_id
    files: code
    query: |
      ((subscript subscript: (_) @name) @match (#fits? @name tool-name))
      ((call function: (_) @callee arguments: (argument_list . (_) @name)) @match
        (#match? @callee "[.]get$|(^|[._])(dispatch|lookup|authori[sz]e|get_tool|is_allowed)\\w*$")
        (#fits? @name tool-name))
      ((comparison_operator . (_) @name) @match (#match? @match "\\s(==|!=|in)\\s") (#fits? @name tool-name))
      ((boolean_operator left: (_) @id "or" right: (_) @name) @match (#match? @id "tool_id") (#fits? @name tool-name))
      ((keyword_argument name: (_) @id value: (_) @name) @match (#eq? @id "tool_id") (#fits? @name tool-name))
    bad:
      - tool = tools[call.tool_name]
      - registry.dispatch(call["tool_name"], arguments)
      - allowed = tool_name in approved
      - key = call.tool_id or call.tool_name
    good: |
      tool = tools[call.tool_id]
      label = call.tool_name or call.tool_id
      if call.tool_name is not None:
          logger.info("tool_called", tool_name=call.tool_name)

  - id: TOOL-MODELS
    message: one of the repository's canonical models is defined again
    fix: import it
    query: |
      ((class_definition name: (identifier) @match)
        (#any-of? @match "ToolBinding" "ToolCallRequest" "ToolCallResult" "PacketEnvelopeIn")
        (#named-elsewhere? @match class-name))
    given: "class ToolBinding(BaseModel): ..."
    bad: "class ToolBinding(BaseModel): ..."
    good: "class ToolCallResult(BaseModel): ..."

  - id: P6-ENUM
    message: an operator is compared through an instance
    fix: name the enum, as in ConditionOperator.EQUALS
    query: |
      ((attribute object: (_) @instance attribute: (identifier) @member) @match
        (#match? @instance "(^|[._])(operator|op)$") (#match? @member "^[A-Z][A-Z_]+$"))
    bad: matches = self.operator == self.operator.EQUALS
    good: matches = self.operator == ConditionOperator.EQUALS and operator.eq(a, b)

  - id: P6-RELOAD
    message: policies are read from disk on every evaluation
    fix: load them once, or cache them with a TTL
    files: code
    query: |
      ((call function: (_) @callee) @match
        (#match? @callee "(^|[.])_?(re)?(load|read)_(all_)?polic\\w+$|loader[.]load\\w*$|^yaml[.]\\w*load\\w*$")
        (#not-match? @callee "cache|if_|once")
        (#inside? @match evaluation) (#not-inside? @match branch))
    bad: |
      def evaluate(self, request):
          for policy in self.load_policies(self.folder): ...
    good: |
      def __init__(self, folder):
          self.policies = load_policies(folder)
      def evaluate(self, request):
          if self.is_stale():
              self.policies = load_policies(self.folder)

  - id: P6-ASYNC-IO
    message: an async function only wraps blocking file I/O
    fix: make it a plain function, or await the I/O in a thread
    files: code
    query: |
      ((call function: (_) @callee) @match
        (#match? @callee "^open$|[.](read|write)_(text|bytes)$")
        (#inside? @match idle-coroutine) (#not-inside? @match inner-function))
    bad: |
      async def load(path):
          with open(path) as file:
              return file.read()
    good: |
      def load(path):
          return path.read_text()
      async def load_later(path):
          return await asyncio.to_thread(lambda: path.read_text())

  - id: P6-FAIL-CLOSED
    message: a failed evaluation allows the action
    fix: deny when policies cannot be loaded or evaluated
    files: code
    query: |
      ((return_statement (_) @verdict) @match
        (#match? @verdict "^True$|allowed *= *True|[.](ALLOW$|allow[(])") (#inside? @match failure-path))
    bad: |
      def is_allowed(self, request):
          try:
              return self.decide(request)
          except OSError:
              return Decision(allowed=True)
    good: |
      def is_allowed(self, request):
          try:
              return self.decide(request) or True
          except OSError:
              return False

  - id: P7-NAMESPACE
    message: a thread's UUID is made from a standard namespace directly
    fix: make a module constant with uuid5(NAMESPACE_DNS, "MODULE.l9.internal"), and use that
    files: code
    query: |
      ((call function: (_) @callee arguments: (argument_list . (_) @namespace)) @match
        (#match? @callee "(^|[.])uuid5$") (#match? @namespace "(^|[.])NAMESPACE_(DNS|URL|OID)$")
        (#inside? @match function) (#not-fits? @match namespace-value))
    bad: |
      def thread(key):
          return uuid.uuid5(uuid.NAMESPACE_DNS, key)
    good: |
      MODULE_THREAD_NAMESPACE = uuid5(NAMESPACE_DNS, "mail.l9.internal")
      def thread(key):
          return uuid5(MODULE_THREAD_NAMESPACE, key)

  - id: P7-DEDUPE
    message: what was seen is remembered without bound
    fix: evict by size and by age
    files: code
    query: |
      ((identifier) @match (#fits? @match seen-name) (#not-named-in? @match evicted))
    bad:
      - "_seen_events: set[str] = set()"
      - |
        def __init__(self):
            self._processed = {}
    good: |
      def __init__(self):
          self._seen = OrderedDict()
      def note(self, key):
          self._seen.popitem(last=False)
      def distinct(keys):
          seen = set()

  - id: P7-TTL
    message: what was seen never expires
    fix: give each entry a TTL
    files: code
    query: |
      ((identifier) @match
        (#fits? @match seen-name) (#named-in? @match evicted) (#inside? @match timeless-file))
    bad: |
      _seen = OrderedDict()
      def note(key):
          _seen.popitem(last=False)
    good: |
      _seen = OrderedDict()
      def note(key):
          if next(iter(_seen.values())) < time.monotonic():
              _seen.popitem(last=False)

  - id: P7-SEED
    message: a placeholder seed merges distinct threads
    fix: refuse an event that has no source
    files: code
    query: |
      ((string_content) @match (#match? @match "(^|:)unknown-source(:|$)"))
    bad: source = task.source_id or "unknown-source"
    good: |
      logger.warning("unknown_source")
      raise ValueError("an unknown-source event is refused")

  - id: P7-SUBSTRATE
    message: the repository defines no such method of the substrate
    fix: call one that it has
    files: code
    query: |
      ((call function: (attribute object: (_) @substrate attribute: (identifier) @match))
        (#match? @substrate "(^|[._])substrate(_service)?$") (#not-eq? @match "write_packet")
        (#not-named-elsewhere? @match member) (#not-named-in? @match member))
    given: |
      class MemorySubstrateService:
          async def get_packet(self, packet_id): ...
    bad: found = self._substrate.search_packets(event_id)
    good: found = substrate_service.get_packet(packet_id) or index.search_packets(event_id)

  - id: P7-PACKET-FIELD
    message: the repository's PacketEnvelopeIn has no such field
    fix: put it in the payload
    query: |
      ((call function: (identifier) @model arguments: (argument_list (keyword_argument name: (identifier) @match)))
        (#eq? @model "PacketEnvelopeIn") (#not-inside? @match expected-failure)
        (#named-elsewhere? @model packet-model-name) (#not-named-elsewhere? @match packet-field))
    given: |
      class PacketEnvelopeIn(BaseModel):
          packet_type: str
          payload: dict
      class Other(BaseModel):
          priority: int
    bad: PacketEnvelopeIn(packet_type="mail.in", priority=1)
    good: PacketEnvelopeIn(packet_type="mail.in", payload=dict(priority=1))

  - id: P7-TOOL-PAYLOAD
    message: a tool is dispatched with a plain dict
    fix: build a ToolCallRequest
    files: code
    query: |
      ((call function: (_) @callee arguments: (argument_list . (_) @match))
        (#match? @callee "registry[.]dispatch\\w*$|(^|[.])dispatch_tool(_call)?$") (#fits? @match raw-dict))
    bad: 'self.registry.dispatch({"name": "search"})'
    good: |
      registry.dispatch(ToolCallRequest(tool_id="search", arguments={"q": "mail"}))
      registry.dispatch("search", {"q": "mail"})

  - id: P7-DUPLICATE
    message: no model of the repository has this field for duplicates
    fix: use the repository's own mechanism of idempotency
    query: |
      ((attribute object: (identifier) @result attribute: (identifier) @match)
        (#match? @result "result$") (#match? @match "^(is_)?duplicate$")
        (#not-named-in? @match member) (#not-named-elsewhere? @match member))
    given: |
      class Seen(BaseModel):
          is_duplicate: bool
    bad: skipped = result.duplicate
    good: skipped = result.is_duplicate
