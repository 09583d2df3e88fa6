export function line() {
  throw new Error("line is not written yet")
}
