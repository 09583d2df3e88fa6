import assert from "node:assert/strict"
import test from "node:test"
import { parseDuration } from "../src/duration.js"

test("reads one unit", () => {
  assert.equal(parseDuration("90s"), 90)
  assert.equal(parseDuration("2h"), 7200)
})

test("refuses what is no duration", () => {
  for (const text of ["", "5", "h", "5 weeks"]) assert.throws(() => parseDuration(text), RangeError)
})
