import assert from "node:assert/strict"
import { test } from "node:test"
import { lineOf } from "../dist/lines.js"
import { formatted, instalments } from "../dist/money.js"
import { orderOf, receipt } from "../dist/orders.js"
import { arrivesOn, shippingCost } from "../dist/shipping.js"
import { shortOf } from "../dist/stock.js"

const tea = lineOf("tea", 450, 3, 400)
const order = orderOf("A1", "FR", 5, [tea])

test("instalments add up", () => assert.deepEqual(instalments(100, 3), [34, 33, 33]))
test("a receipt includes tax", () => assert.equal(receipt(order, 20, "EUR"), "A1: EUR 16.20"))
test("each kilo begun is paid for", () => assert.equal(shippingCost(order, "DE", 5000), 1800))
test("nothing leaves at the weekend", () => assert.equal(arrivesOn(order, "FR"), 9))
test("a line is short of stock", () => assert.deepEqual(shortOf({ tea: 2 }, [tea]), [tea]))
// This one fails before the migration too, and mending it is no part of the goal.
test("yen have no decimals", () => assert.equal(formatted(500, "JPY"), "JPY 500"))
