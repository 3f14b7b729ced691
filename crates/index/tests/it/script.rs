//! Calls in TypeScript and JavaScript, each case beside a decoy of the same name.

use provost_index::graph::Graph;

use crate::graph::{check, with_project};

const LIBRARY: &str = r#"
--- tsconfig.json
{ // The aliases.
  "compilerOptions": { "paths": { "@/*": ["./geo/src/*"], }, } }
--- geo/package.json
{ "name": "@acme/geo", "exports": { ".": { "import": "./dist/index.js" } } }
--- geo/src/index.ts
export * from "./shape";
export * as flat from "./shape";
export { Shape as Figure, default } from "./shape";
--- geo/src/shape.ts
export class Shape {
    grow() {} // @def
}
export default Shape;
export async function load(): Promise<Shape> {}
--- decoy.ts
export class Shape { grow() {} }
"#;

#[test]
fn a_class_is_reached_through_imports_and_re_exports() {
    let imports = [
        "import { Shape } from './geo/src/shape';",
        "import { Shape } from './geo/src/shape.js';",
        "import { Shape } from './geo/src';",
        "import Shape from './geo/src';",
        "import { Figure as Shape } from '@acme/geo';",
        "import { Shape } from '@/shape';",
        "import * as geo from '@acme/geo'; const { Shape } = geo.flat;",
        "const { Shape } = require('./geo');",
        "const { Shape } = await import('./geo');",
    ];
    for import in imports {
        for file in ["user.ts", "user.mjs"] {
            check(&format!("{LIBRARY}--- {file}\n{import}\nnew Shape().grow(); // @call"));
        }
    }
    for other in ["./decoy", "shapes"] {
        let user = format!("import {{ Shape }} from '{other}'; (shape: Shape) => shape.grow();");
        check(&format!("{LIBRARY}--- user.ts\n{user}"));
    }
}

#[test]
fn a_method_is_reached_through_its_receiver() {
    let users = [
        "function f(s?: Shape | null) { s?.grow() } // @call",
        "async function f() { (await load()).grow() } // @call",
        "load().then(s => s.grow()); // @call",
        "function f(all: Shape[]) { for (const s of all) s.grow() } // @call",
        "function f(all: Map<string, Shape>) { all.get('a')!.grow() } // @call",
        "function f({ s }: { s: Shape }) { s.grow() } // @call",
        "function f<T extends Shape>(s: T) { s.grow() } // @call",
        "function f(it: unknown) { (it as Shape).grow() } // @call",
        "const make = () => new Shape();\nmake().grow(); // @call",
        "let s; before(() => { s = new Shape() });\nit('grows', () => s.grow()); // @call",
        "class A { constructor(private s: Shape) {} f() { this.s.grow() } } // @call",
        "class A { #s = new Shape(); f = () => this.#s.grow() } // @call",
        "class A { get s(): Shape {} f() { this.s.grow() } } // @call",
        "class A<T extends Shape> { s: T; f() { this.s.grow() } } // @call",
        "function each(f: (n: number, s: Shape) => void) {}\neach((_, s) => s.grow()); // @call",
        "class A { constructor(f?: (this: A, s: Shape) => void) {} }\nnew A(s => s.grow()); // @call",
        "class A extends Shape { f() { this.grow() } } // @call",
        "class A extends Shape {
            grow() { super.grow() } // @call
            f() { this.grow() }
        }",
        "function f(s: Shape) {
            { const s = 'text'; s.grow() }
            s.grow.call(s) // @call
        }",
    ];
    for user in users {
        check(&format!("{LIBRARY}--- user.ts\nimport {{ Shape, load }} from './geo';\n{user}"));
    }
}

#[test]
fn js_doc_gives_types() {
    let users = [
        "import { Shape } from './geo';\n/** @param {?Shape} [s] */\nconst f = s => s.grow(); // @call",
        "/** @typedef {import('./geo').Shape} S */\n\n/** @returns {Array<S>} */ function all() {}
        all()[0].grow(); // @call",
        "class A {\n/** @param {import('./geo').Shape|null} s */\nf(s) { s.grow() } } // @call",
        "import { Shape } from './decoy';\n/** @param {Shape} shape */\nconst f = shape => shape.grow();",
    ];
    for user in users {
        check(&format!("{LIBRARY}--- user.js\n{user}"));
    }
}

#[test]
fn common_js_and_prototypes_are_followed() {
    let projects = [
        "--- a.js\nexports.run = function () {}; // @def
--- b.js\nrequire('./a').run(); // @call\nconst run = () => {}; run();",
        "--- a.js\nexports.run = () => {}; // @def\nexports.run(); // @call
--- b.js\nconst a = require('./a');\na.run(); // @call",
        "--- a.js\nfunction run() {} // @def\nmodule.exports = { go: run };
--- b.js\nconst { go } = require('./a');\ngo(); // @call",
        "--- a.js\nmodule.exports = function () {}; // @def
--- index.js\nmodule.exports = require('./a');
--- b.js\nconst run = require('./');\nrun(); // @call",
        "--- a.js\nfunction A() {}\nA.prototype.run = function () {}; // @def\nmodule.exports = A;
--- b.js\nconst A = require('./a');\nfunction B() {}\nB.prototype = Object.create(A.prototype);
B.prototype.go = function () { this.run() }; // @call",
        "--- a.js\nconst app = (module.exports = {});\napp.run = function () {}; // @def
app.go = function () { this.run() }; // @call",
    ];
    projects.into_iter().for_each(check);
}

#[test]
fn a_component_and_a_constructor_are_called() {
    check(
        "--- a.tsx\nexport const Card = () => <div />; // @def
--- b.jsx\nimport { Card } from './a';\nconst page = <Card>text</Card>; // @call",
    );
    check(
        "--- a.ts
class A {
    constructor() {} // @def
}
class B extends A {
    constructor() { super() } // @call
}
new A(); // @call
new B();",
    );
}

#[test]
fn an_interface_or_an_unknown_receiver_gives_a_guess() {
    check(
        "--- a.ts
interface Area { area(): number }
class Square implements Area {
    area() { return 1 } // @def
}
const f = (it: Area) => it.area(); // @guess
const g = (square: any) => square.area(); // @guess
const h = (other: any) => other.area();",
    );
}

#[test]
fn a_comment_gives_the_summary_and_a_test_is_no_rival() {
    let project = "--- a.ts
/** Adds. More. */
export function adds(a: number): number { return a }
it('adds', () => adds(1));";
    let found = with_project(project, |view| Graph::new(view).where_defined("adds"));
    let [adds] = &found[..] else { panic!("{found:?}") };
    assert_eq!((adds.first_line, adds.line, adds.test), (1, 2, false));
    assert_eq!(adds.signature, "function adds(a: number): number");
    assert_eq!(adds.summary.as_deref(), Some("Adds."));
}
