export function price() {
  throw new Error("price is not written yet")
}
