import assert from "node:assert/strict"
import test from "node:test"
import { tax } from "../src/tax.js"

test("add the sales tax", () => {
  assert.ok(tax([{ price: "10.00", count: 1 }]) > 1000)
})
