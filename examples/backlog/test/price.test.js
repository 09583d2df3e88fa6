import assert from "node:assert/strict"
import test from "node:test"
import { price } from "../src/price.js"

test("write cents as a price", () => {
  assert.equal(price(1250), "12.50")
  assert.equal(price(7), "0.07")
})
