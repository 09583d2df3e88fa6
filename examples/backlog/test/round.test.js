import assert from "node:assert/strict"
import test from "node:test"
import { round } from "../src/round.js"

test("round cash to five cents", () => {
  assert.equal(round(12.5), 15)
  assert.equal(round(-12.5), -15)
})
