export function receipt() {
  throw new Error("receipt is not written yet")
}
