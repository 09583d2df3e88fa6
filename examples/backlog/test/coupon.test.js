import assert from "node:assert/strict"
import test from "node:test"
import { coupon } from "../src/coupon.js"

test("apply a coupon code", () => {
  assert.equal(coupon(1000, "TEN"), 900)
  assert.equal(coupon(1000, "FREE"), 1000)
})
