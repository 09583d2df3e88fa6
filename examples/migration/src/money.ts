export const percentOf = (cents, percent) => Math.round((cents * percent) / 100)
export const withTax = (cents, percent) => cents + percentOf(cents, percent)
export const withoutTax = (cents, percent) => Math.round((cents * 100) / (100 + percent))
export const discounted = (cents, percent) => cents - percentOf(cents, percent)
export const clamped = (cents, least, most) => Math.min(Math.max(cents, least), most)
export const converted = (cents, rate) => Math.round(cents * rate)
export const roundedTo = (cents, step) => Math.round(cents / step) * step
export const formatted = (cents, currency) => `${currency} ${(cents / 100).toFixed(2)}`

export function instalments(cents, count) {
  const each = Math.floor(cents / count)
  return Array.from({ length: count }, (_, at) => each + (at < cents % count ? 1 : 0))
}
