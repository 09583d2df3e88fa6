import { totalOf, weightOf } from "./lines.js"

export const isAbroad = (order, country) => order.country !== country
export const parcels = (lines, most) => Math.ceil(weightOf(lines) / most)
export const postage = (grams, cents, step) => Math.ceil(grams / step) * cents
export const shipsFree = (order, least) => totalOf(order.lines) >= least
export const isWeekend = (day) => day % 7 >= 5
export const leavesOn = (day) => (isWeekend(day) ? day + 7 - (day % 7) : day)
export const arrivesOn = (order, country) => leavesOn(order.day) + (isAbroad(order, country) ? 5 : 2)
export const isLate = (order, country, day) => day > arrivesOn(order, country)

export function shippingCost(order, country, least) {
  if (shipsFree(order, least)) return 0
  return postage(weightOf(order.lines), isAbroad(order, country) ? 900 : 400, 1000)
}
