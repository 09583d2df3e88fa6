import { holds, totalOf, without } from "./lines.js"
import { formatted, withTax } from "./money.js"

export const orderOf = (id, country, day, lines) => ({ id, country, day, lines })
export const withLine = (order, line) => ({ ...order, lines: [...without(order.lines, line.sku), line] })
export const amountDue = (order, percent) => withTax(totalOf(order.lines), percent)
export const receipt = (order, percent, currency) => `${order.id}: ${formatted(amountDue(order, percent), currency)}`
export const placedOn = (orders, day) => orders.filter((order) => order.day === day)
export const sentTo = (orders, country) => orders.filter((order) => order.country === country)
export const buyersOf = (orders, sku) => orders.filter((order) => holds(order.lines, sku))
export const revenue = (orders) => orders.reduce((sum, order) => sum + totalOf(order.lines), 0)
export const worthOver = (orders, least) => orders.filter((order) => totalOf(order.lines) > least)
