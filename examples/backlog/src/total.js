export function total() {
  throw new Error("total is not written yet")
}
