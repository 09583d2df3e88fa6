import assert from "node:assert/strict"
import test from "node:test"
import { discount } from "../src/discount.js"

test("take a percentage off", () => {
  assert.equal(discount(999, 10), 899)
})
