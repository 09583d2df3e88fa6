import assert from "node:assert/strict"
import test from "node:test"
import { line } from "../src/line.js"

test("price one line of a basket", () => {
  assert.equal(line({ price: "1.50", count: 3 }), 450)
})
