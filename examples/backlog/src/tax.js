export function tax() {
  throw new Error("tax is not written yet")
}
