import assert from "node:assert/strict"
import test from "node:test"
import { shipping } from "../src/shipping.js"

test("charge for shipping", () => {
  assert.equal(shipping([{ price: "49.99", count: 1 }]), 490)
  assert.equal(shipping([{ price: "25.00", count: 2 }]), 0)
})
