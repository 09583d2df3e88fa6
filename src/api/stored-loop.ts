// The library's methods that need only a loop's state folder, and so execute no config.

import type { Receipt } from "../receipt/receipt.js"
import { type LoopStatus, readStatus } from "../state/status.js"
import type { Located } from "./find.js"
import { type LogOptions, type LoopLog, readLog } from "./log.js"
import { type OptionName, verifyOptions } from "./options.js"
import { receiptOf } from "./receipt.js"
import { type Restored, restore } from "./restore.js"
import { type RetryResult, retry } from "./retry.js"
import { type Review, type ReviewOptions, readReview } from "./review.js"
import { type AnswerOptions, type AnswerResult, answer, type SayResult, type StopResult, say, stop } from "./steer.js"

export interface EnvOptions {
  /** In place of this process's environment. `UNTILMET_HOME` is read from it. */
  env?: NodeJS.ProcessEnv
}

/** A loop, pipeline or flow, read and steered through its state. Each method does as the command of its name. */
export interface StoredLoop {
  /** Takes no lock, and works while any process runs the loop. */
  status(options?: EnvOptions): Promise<LoopStatus>
  /** Each trip to the bar, and how each run ended. */
  log(options?: LogOptions & EnvOptions): Promise<LoopLog>
  /** What was done, what it cost, what needs a decision, and the next command for each part. */
  review(options?: ReviewOptions & EnvOptions): Promise<Review>
  /** What was verified. It is `valid` only if the loop is met and the files are still those. */
  receipt(options?: EnvOptions): Promise<Receipt>
  /** Answers yes to the pending question. A string is the `reason`. */
  approve(options?: string | (AnswerOptions & EnvOptions)): Promise<AnswerResult>
  /** Answers no, and tells the worker why. A string is the `reason`. */
  reject(options: string | (AnswerOptions & EnvOptions & { reason: string })): Promise<AnswerResult>
  /**
   * Leaves a note for the next round. It also answers a worker that is blocked or has asked something. To a loop that
   * is met it is a follow-up, which joins the goal and opens the loop again.
   */
  say(text: string, options?: EnvOptions): Promise<SayResult>
  /** Has the run that is under way, or else the next, take up a parked part: by its name, its path or its item's id. */
  retry(part: string, options?: EnvOptions): Promise<RetryResult>
  /** Ends the run as `cancel`, whichever process has it, and waits up to 30 seconds for that. */
  stop(options?: EnvOptions): Promise<StopResult>
  /** Brings back the files of a round (0 is the baseline) or of a saved tree's hash, after saving the present ones. */
  restore(which: number | string, options?: EnvOptions): Promise<Restored>
}

export function storedLoop(find: (env: NodeJS.ProcessEnv) => Located, defaultEnv = process.env): StoredLoop {
  const begin = (method: string, options: EnvOptions, ...names: OptionName[]): [Located, NodeJS.ProcessEnv] => {
    verifyOptions(method, options, [...names, "env"])
    const { env = defaultEnv } = options
    return [find(env), env]
  }
  const answering =
    (method: "approve" | "reject"): StoredLoop["approve"] =>
    async (given = {}) => {
      const options = typeof given === "string" ? { reason: given } : given
      const [loop, env] = begin(method, options, "reason", "question")
      return answer(loop, method === "approve", options, env)
    }
  return {
    async status(options = {}) {
      const [loop] = begin("status", options)
      return readStatus(loop.dir, loop)
    },
    async log(options = {}) {
      const [loop, env] = begin("log", options, "round", "diff", "history")
      return readLog(loop, options, env)
    },
    async review(options = {}) {
      const [loop, env] = begin("review", options, "diff")
      return readReview(loop, options, env)
    },
    receipt: async (options = {}) => receiptOf(...begin("receipt", options)),
    approve: answering("approve"),
    reject: answering("reject"),
    async say(text, options = {}) {
      verifyOptions("say", { text: text ?? null }, ["text"])
      const [loop, env] = begin("say", options)
      return say(loop, text, env)
    },
    async retry(part, options = {}) {
      verifyOptions("retry", { text: part ?? null }, ["text"])
      const [loop, env] = begin("retry", options)
      return retry(loop, part, env)
    },
    stop: async (options = {}) => stop(begin("stop", options)[0]),
    async restore(which, options = {}) {
      const [loop, env] = begin("restore", options)
      return restore(loop, which, env)
    },
  }
}
