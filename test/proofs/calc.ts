// A small project that starts green, and the pieces that scripted agents add to it.
import { loopOn } from "../support/library.js"

const HEAD = `import assert from "node:assert"\nimport fs from "node:fs"\nimport test from "node:test"\nimport { add } from "../src/add.js"\n`
export const tests = (...lines: string[]) => `${HEAD}${lines.join("\n")}\n`
export const ZERO = 'test("zero", () => assert.equal(add(1, 0), 1))'
export const SUM = 'test("sum", () => assert.equal(add(2, 3), 5))'
export const FIX = { "src/add.js": "export const add = (a, b) => a + b\n" }
export const CALC = {
  "package.json": '{"type":"module"}\n',
  "src/add.js": "export const add = (a, b) => a - b\n",
  "test/add.test.js": tests(ZERO),
}

export const calc = (config, files = {}) =>
  loopOn({ doneWhen: '"node --test" passes', ...config }, { ...CALC, ...files })
