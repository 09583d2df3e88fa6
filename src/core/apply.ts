import { allPassed, barOf } from "./bar.js"
import { storedExit } from "./endings.js"
import { type Answer, type JournalEvent, type Started, takesWords } from "./events.js"
import { awaitsFirstTests, unseenTestsOf, withFirstTests } from "./first-tests.js"
import { answersFollowUp, followedUp, takesFollowUps } from "./follow-up.js"
import { climbedTo } from "./ladder.js"
import { exact, renewsDollars } from "./limits.js"
import { withRed } from "./luck.js"
import { afterRuling, afterTrial, withObjection } from "./objections.js"
import { outagesAfterExit, withOutageEvent } from "./outages.js"
import { advance, isFlat, setback } from "./progress.js"
import { pauseAfter } from "./questions.js"
import { withRound } from "./rounds.js"
import { type Attempt, type Judged, noProgress, type Running, type State, settles } from "./state.js"
import { takenUp } from "./taken-up.js"

type Event<T extends JournalEvent["type"]> = Extract<JournalEvent, { type: T }>

/** The state after one event. Neither argument is changed. */
export function apply(before: State, event: JournalEvent): State {
  if (event.type === "started") return started(before, event)
  if (!before.run) return before
  const notices =
    "notices" in event && event.notices ? [...before.notices, ...event.notices].slice(-20) : before.notices
  const state: Running = { ...before, run: before.run, notices }
  switch (event.type) {
    case "looked":
      return looked(state, event)
    case "began":
      return began(state, event)
    case "spent":
      return spent(state, event)
    case "ruled":
      return ruled(state, event)
    case "tests-written":
    case "tests-tried":
    case "tests-delivered":
      return withFirstTests(state, event)
    case "asked":
      return { ...state, question: event.question }
    case "answered":
      return answered(received(state, event.message), event.question, event.answer)
    case "noted":
      if (event.hint) return hinted(received(state, event.message), event.text)
      if (event.followUp && takesFollowUps(state.run.plan))
        return followedUp(received(state, event.message), event.text)
      return noted(
        received(state, event.message),
        state.pause ? `${state.pause.text}\nThe answer: ${event.text}` : event.text,
      )
    case "taken-up":
      return takenUp(state, event)
    case "rolled-back": {
      const { last, rollback } = state
      const since = rollback?.since ?? (last && !last.verdict.ok ? last.round - 1 : Infinity)
      const rounds = state.rounds?.map((row) => (row.round > since ? { ...row, rolledBack: true as const } : row))
      return { ...state, rounds, tree: event.tree, current: true, rollback: undefined }
    }
    case "climbed":
      return climbedTo(state, event.step)
    case "agent-out":
    case "agent-back":
      return { ...state, outages: withOutageEvent(state.outages, event) }
    case "turn-failed":
      return state
    case "exit":
      return exited(state, event)
    default:
      return state.attempt ? withinAttempt(state, state.attempt, event) : state
  }
}

type AttemptEvent = Event<
  | "hooked"
  | "planned"
  | "working"
  | "worked"
  | "checked"
  | "inspected"
  | "objection-tried"
  | "voted"
  | "opened"
  | "verdict"
  | "pass-ended"
>

function withinAttempt(state: Running, attempt: Attempt, event: AttemptEvent): State {
  switch (event.type) {
    case "hooked":
      return {
        ...state,
        current: false,
        attempt: { ...attempt, hooks: { ...attempt.hooks, [event.point]: event.results } },
      }
    case "planned":
      return { ...state, current: false, attempt: { ...attempt, plan: event.plan } }
    case "working":
      return { ...state, worker: event.agent, current: false, attempt: { ...attempt, turns: attempt.turns + 1 } }
    case "worked": {
      const told =
        attempt.kind === "round"
          ? {
              notes: [],
              granted: undefined,
              notices: event.notices ?? [],
              note: event.work.note,
              request: event.work.plea,
            }
          : {}
      const { carried } = state
      // A finishing pass that changed nothing leaves the tree that the judges have just approved.
      const idle = attempt.kind === "finish" && carried?.tree === event.tree && carried.bar === attempt.bar
      const worked = {
        ...onTree(attempt, event.tree, attempt.bar),
        work: event.work,
        ...(idle && { votes: carried.votes }),
      }
      const followed = attempt.kind === "round" &&
        !event.work.cut &&
        answersFollowUp(state, event.tree) && { followUpWaits: false }
      return { ...state, ...told, ...followed, tree: event.tree, current: true, attempt: worked }
    }
    case "checked": {
      const checked = { ...onTree(attempt, event.tree, attempt.bar), results: event.results, findings: undefined }
      const { stamped = state.stamped } = event
      return { ...state, tree: event.tree, current: true, attempt: checked, stamped, red: withRed(state, checked) }
    }
    case "inspected": {
      const { findings, untold, copy } = event
      const results = attempt.results?.map((live) => event.results?.find(({ id }) => id === live.id) ?? live)
      return { ...state, current: false, attempt: { ...attempt, results, findings, untold, copy } }
    }
    case "objection-tried":
      return afterTrial(state, attempt, event.number, event.result)
    case "voted":
      return voted(state, attempt, event)
    case "opened":
      return opened(state, attempt)
    case "verdict":
      return judged(state, {
        ...attempt,
        verdict: event.verdict,
        missing: event.missing,
        ignoredChanges: event.ignoredChanges ?? [],
      })
    case "pass-ended":
      return passEnded(state, attempt, event.kept)
  }
}

function started(state: State, run: Started): State {
  const { attempt } = state
  const dropped = run.checkOnly && attempt && (attempt.kind !== "round" || !attempt.work) && attempt.kind !== "again"
  return {
    ...state,
    run,
    unfinished: true,
    ...(state.firstTests && { firstTests: { ...state.firstTests, refusals: 0 } }),
    settled: state.settled && "rechecking",
    current: false,
    verified: false,
    verifiedAgain: false,
    rulings: state.rulings.filter(({ forOneRun }) => !forOneRun),
    attempt: attempt && !dropped ? resumed(attempt) : undefined,
  }
}

/** Checks cost nothing, so a run trusts only those it ran itself. Votes were paid for, and stay; silence does not. */
function resumed(attempt: Attempt): Attempt {
  const votes = Object.entries(attempt.votes).map(([id, casts]) => [
    id,
    casts.map((cast) => (cast && "vote" in cast ? cast : null)),
  ])
  return { ...attempt, results: undefined, findings: undefined, moves: 0, votes: Object.fromEntries(votes) }
}

function spent(state: Running, { usd, estimated }: Event<"spent">): State {
  if (usd === null) return { ...state, usdUnknown: true }
  const { judging = { usd: 0, votes: 0 } } = state
  // Once an attempt has its check results, only judges and the tests' author are paid.
  const isJudging = state.attempt?.results && !awaitsFirstTests(state)
  return {
    ...state,
    usd: exact(state.usd + usd),
    ...(estimated && { usdEstimated: true }),
    ...(isJudging && { judging: { ...judging, usd: exact(judging.usd + usd) } }),
  }
}

function looked(state: Running, { tree, bar }: Event<"looked">): State {
  const next = { ...state, tree, bar, current: true }
  if (tree === state.tree && bar === state.bar) return next
  const { attempt, progress } = state
  const changed = {
    ...next,
    ...(state.run.checkOnly?.apart && !state.verifiedAgain && { since: { round: state.round, usd: state.usd } }),
    verified: false,
    progress: bar === state.bar ? progress : { ...progress, flat: 0, seen: [], kept: undefined, best: undefined },
  }
  if (attempt) {
    const moves = attempt.moves + (attempt.results ? 1 : 0)
    return { ...changed, attempt: { ...onTree(attempt, tree, bar), moves } }
  }
  // Between attempts the change is somebody else's. It is never rolled back, and it may be what the worker asked for.
  const byUser = !state.verified && !state.rollback
  const fresh = byUser
    ? {
        progress: { ...changed.progress, flat: 0, kept: undefined, best: undefined },
        pause: undefined,
        question: undefined,
      }
    : {}
  return { ...changed, ...fresh, edited: state.edited || byUser }
}

/** Evidence about another tree, or under another bar, is void. */
function onTree(attempt: Attempt, tree: string, bar: string): Attempt {
  if (tree === attempt.tree && bar === attempt.bar) return attempt
  return { ...attempt, tree, bar, results: undefined, findings: undefined, votes: {} }
}

function began(state: Running, { kind, tree, at }: Event<"began">): State {
  const { carried, bar } = state
  const round = kind === "round" ? state.round + 1 : state.round
  const votes = kind === "again" && carried?.tree === tree && carried.bar === bar ? carried.votes : {}
  return {
    ...state,
    tree,
    latest: Math.max(state.latest, round),
    verified: false,
    verifiedAgain: state.verifiedAgain || kind === "again",
    question: undefined,
    // Checks of different pull requests share one history.
    ...(state.run.checkOnly?.apart && { objections: undefined }),
    ...(kind === "baseline" && { red: [], stamped: [] }),
    attempt: { kind, round, at, before: tree, tree, bar, hooks: {}, turns: 0, votes, moves: 0 },
  }
}

function ruled(state: Running, { ruling }: Event<"ruled">): State {
  const rulings = [...state.rulings, { ...ruling, bar: state.bar, round: state.latest }].slice(-200)
  const next = afterRuling({ ...state, rulings }, ruling)
  const isDisputed = ruling.allowed && ruling.findings.length === 0 && next.objections === state.objections
  return isDisputed && next.firstTests ? { ...next, firstTests: { ...next.firstTests, disputed: true } } : next
}

function voted(state: Running, attempt: Attempt, { ballot, seat, cast, reviewer }: Event<"voted">): State {
  const known = attempt.votes[ballot] ?? []
  const casts = Array.from({ length: Math.max(known.length, seat + 1) }, (_, n) =>
    n === seat ? cast : (known[n] ?? null),
  )
  return {
    ...state,
    current: false,
    attempt: { ...attempt, votes: { ...attempt.votes, [ballot]: casts } },
    objections: withObjection(state, attempt, ballot, cast),
    judging: state.judging && { ...state.judging, votes: state.judging.votes + 1 },
    conversations: reviewer ? { ...state.conversations, [reviewer.name]: reviewer.conversation } : state.conversations,
  }
}

function opened(state: Running, attempt: Attempt): State {
  const { tree, votes, results = [] } = attempt
  const bar = barOf(state.run.plan)
  const green = results.length > 0 && allPassed(results) && bar.judged.length + bar.human.length === 0
  const alreadyGreen = green || state.followUpWaits === true
  return {
    ...state,
    attempt: undefined,
    // A verdict from `loop check`, given before any work, settles nothing.
    last: settles(state.last?.verdict) ? undefined : state.last,
    best: undefined,
    settled: undefined,
    carried: undefined,
    proved: state.followUpWaits ? state.proved : undefined,
    edited: false,
    requestsInARow: 0,
    request: undefined,
    rounds: undefined,
    climbed: undefined,
    since: { at: attempt.at, ...state.since },
    opening: { round: state.round, tree, results, votes, alreadyGreen, passes: 0 },
    progress: advance({ ...state, progress: noProgress() }, attempt),
  }
}

function judged(state: Running, last: Judged): State {
  const { tree, bar, votes, verdict } = last
  const proofs = last.results?.flatMap(({ id, proofs }) => (proofs ? [[id, proofs] as const] : [])) ?? []
  const unseen = unseenTestsOf(state)
  const closed: Running = {
    ...state,
    last,
    best: undefined,
    attempt: undefined,
    question: undefined,
    round: Math.max(state.round, last.round),
    earlier: [...state.earlier, { round: last.round, tree, reason: verdict.reason.slice(0, 1500) }].slice(-4),
    answers: approvalsIn(state.answers),
    edited: false,
    verified: true,
    ...(verdict.ok && !state.run.checkOnly && unseen && { firstTests: { ...unseen, status: "delivered" } }),
    ...(verdict.ok && proofs.length > 0 && { proved: Object.fromEntries(proofs) }),
  }
  if (settles(verdict))
    return {
      ...closed,
      carried: { tree, bar, votes },
      pause: undefined,
      request: undefined,
      progress: advance(state, last),
    }
  const open = { ...closed, carried: undefined, current: false }
  if (state.settled) {
    const dollars = renewsDollars(state, last) ? { usd: state.usd } : state.since
    return { ...open, settled: undefined, opening: undefined, since: { ...dollars, round: state.round } }
  }
  if (last.kind !== "round") return { ...open, progress: advance(state, last) }

  const requestsInARow = last.work?.plea ? state.requestsInARow + 1 : 0
  const ended = {
    ...open,
    rounds: withRound(state, last),
    requestsInARow,
    pause: pauseAfter(state, last, requestsInARow),
  }
  const why = setback(state, last)
  const { flat, kept } = state.progress
  if (why && kept) {
    const best = [state.best, state.last, state.opening].find((found) => found?.tree === kept.tree)
    return { ...ended, best, rollback: { tree: kept.tree, why }, progress: { ...state.progress, flat: flat + 1 } }
  }
  return { ...ended, progress: { ...advance(state, last), flat: isFlat(state, last) ? flat + 1 : 0 } }
}

function passEnded(state: Running, attempt: Attempt, kept: boolean): State {
  const opening = state.opening && { ...state.opening, passes: state.opening.passes + 1 }
  const ended = { ...state, opening, attempt: undefined }
  if (kept) return { ...ended, carried: { tree: attempt.tree, bar: attempt.bar, votes: attempt.votes } }
  if (attempt.tree === attempt.before) return ended
  return { ...ended, rollback: { tree: attempt.before, why: "the bar did not hold after this finishing pass" } }
}

function received(state: Running, message: string): Running {
  return { ...state, messages: [...state.messages, message].slice(-20) }
}

function answered(state: Running, id: string, answer: Answer): State {
  const { question, attempt, opening } = state
  if (question?.id !== id) return state
  const next = { ...state, question: undefined, current: false }
  const said = `A person ${answer.approved ? "approved" : "rejected"}${answer.text ? `: ${answer.text}` : "."}`
  if (takesWords(question)) {
    return { ...noted(state, `${question.text}\n${said}`), granted: answer.approved ? question.text : undefined }
  }
  if (question.kind === "plan" && attempt && opening) {
    if (answer.approved) return { ...next, opening: { ...opening, plan: attempt.plan } }
    // A plan from a file cannot be made again, so its rejection is kept like a gate's.
    if (!state.run.plan.context.planFile) {
      const notes = [...state.notes, `This plan was put to a person:\n${attempt.plan}\n${said}`]
      const { "after-plan": _, ...hooks } = attempt.hooks
      return { ...next, notes, attempt: { ...attempt, plan: undefined, hooks } }
    }
  }
  return { ...next, answers: { ...state.answers, [id]: answer } }
}

/** A note is news for the worker, so it answers its question and lifts a stall. */
function noted(state: Running, text: string): State {
  const question = state.question?.id === state.pause?.id ? undefined : state.question
  const progress = { ...state.progress, flat: 0 }
  return {
    ...state,
    notes: [...state.notes, text],
    question,
    pause: undefined,
    requestsInARow: 0,
    progress,
    current: false,
  }
}

/** It lifts a stall, but whatever waits for a person goes on waiting. */
function hinted(state: Running, text: string): State {
  return { ...state, notes: [...state.notes, text], progress: { ...state.progress, flat: 0 } }
}

function exited(state: Running, { exit }: Event<"exit">): State {
  const lastExit = storedExit(exit, Boolean(state.run.checkOnly))
  const ended = { ...state, lastExit, unfinished: false, outages: outagesAfterExit(state.outages, exit) }
  if (exit.settled) return { ...ended, settled: "exited", carried: undefined }
  // A rejected gate has now stopped a run; the next run asks again.
  return state.attempt?.work ? ended : { ...ended, answers: approvalsIn(state.answers) }
}

function approvalsIn(answers: State["answers"]): State["answers"] {
  const approvals = Object.entries(answers).filter(([, answer]) => answer.approved)
  const isGate = ([id]: [string, Answer]): boolean => id.startsWith("gate:")
  return Object.fromEntries([...approvals.filter(isGate), ...approvals.filter((entry) => !isGate(entry)).slice(-50)])
}
