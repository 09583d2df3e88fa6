export function cents() {
  throw new Error("cents is not written yet")
}
