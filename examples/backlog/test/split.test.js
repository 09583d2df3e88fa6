import assert from "node:assert/strict"
import test from "node:test"
import { split } from "../src/split.js"

test("split a bill into equal shares", () => {
  const shares = split(100, 3)
  assert.ok(shares.length === 3 && shares.every((share) => Number.isInteger(share) && share === shares[0]))
  assert.equal(shares[0] + shares[1] + shares[2], 100)
})
