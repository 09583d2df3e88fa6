// Apart from joint.ts, so that `loop status` need not load the table of settings.
export const JOINT_GOAL =
  "Each of several parts of one job met its checks in its turn, and now not all of those checks pass together. Make them all pass, without undoing the work of any part."

/** A joint check's goal is worded for a worker that has to mend it, so it would tell a reader that it has failed. */
export function goalForReaders(goal: string): string {
  return goal === JOINT_GOAL ? "The parts' command checks all pass on one tree." : goal
}
