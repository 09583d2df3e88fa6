import assert from "node:assert/strict"
import test from "node:test"
import { receipt } from "../src/receipt.js"

test("print a receipt", () => {
  assert.match(receipt([{ price: "10.00", count: 1 }]), /Due: 14\.90$/)
})
