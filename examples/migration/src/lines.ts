import { discounted } from "./money.js"

export const lineOf = (sku, cents, quantity, grams) => ({ sku, cents, quantity, grams })
export const lineTotal = (line) => line.cents * line.quantity
export const lineWeight = (line) => line.grams * line.quantity
export const withQuantity = (line, quantity) => ({ ...line, quantity })
export const onSale = (line, percent) => ({ ...line, cents: discounted(line.cents, percent) })
export const totalOf = (lines) => lines.reduce((sum, line) => sum + lineTotal(line), 0)
export const weightOf = (lines) => lines.reduce((sum, line) => sum + lineWeight(line), 0)
export const without = (lines, sku) => lines.filter((line) => line.sku !== sku)
export const holds = (lines, sku) => lines.some((line) => line.sku === sku)
