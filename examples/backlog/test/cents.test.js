import assert from "node:assert/strict"
import test from "node:test"
import { cents } from "../src/cents.js"

test("read a price as cents", () => {
  assert.equal(cents("12.50"), 1250)
  assert.equal(cents("0.07"), 7)
})
