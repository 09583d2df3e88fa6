export function due() {
  throw new Error("due is not written yet")
}
