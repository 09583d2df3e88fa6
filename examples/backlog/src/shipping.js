export function shipping() {
  throw new Error("shipping is not written yet")
}
