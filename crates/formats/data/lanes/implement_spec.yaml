lane: implement_spec
description: Read the spec first, and build what it says and no more.
delivers: implementation
kpis: [linter_pass]
