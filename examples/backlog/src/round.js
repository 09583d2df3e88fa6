export function round() {
  throw new Error("round is not written yet")
}
