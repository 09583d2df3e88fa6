export function discount() {
  throw new Error("discount is not written yet")
}
