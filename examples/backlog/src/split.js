export function split() {
  throw new Error("split is not written yet")
}
