import assert from "node:assert/strict"
import test from "node:test"
import { due } from "../src/due.js"

test("work out what is due", () => {
  assert.equal(due([{ price: "10.00", count: 1 }]), 1490)
})
