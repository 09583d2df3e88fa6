import assert from "node:assert/strict"
import test from "node:test"
import { total } from "../src/total.js"

test("add up a basket", () => {
  assert.equal(total([{ price: "1.50", count: 2 }]), 300)
  assert.equal(total([]), 0)
})
