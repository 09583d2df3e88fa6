export function coupon() {
  throw new Error("coupon is not written yet")
}
