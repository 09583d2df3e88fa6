// Shortening a number without changing what it says.

/**
 * `value` rounded to `decimals`, or to as many more as it takes to stay below, above or level with each of `others`,
 * whether those are printed whole or rounded alike: 0.9996 beside a target of 1 is never "1".
 */
export function roundedApart(value: number, decimals: number, others: number[] = []): number {
  for (let places = decimals; places <= 20; places++) {
    const near = (number: number): number => Number(number.toFixed(places))
    const staysApart = (other: number): boolean =>
      [other, near(other)].every((printed) => Math.sign(near(value) - printed) === Math.sign(value - other))
    if (others.every(staysApart)) return near(value)
  }
  return value
}
