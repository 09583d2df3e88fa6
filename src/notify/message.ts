/** What a notification says. `reason` and `next` may hold an agent's words, already redacted. */
export interface Notification {
  loop: string
  root: string
  event: "exit" | "question"
  outcome: string
  reason: string
  next: string
  rounds: number
  usd: number
}
