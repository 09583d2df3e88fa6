// What is declared about a setting. The declarations are in settings/, and table.ts lists them.
import type { Functions } from "./callbacks.js"
import { FLAG, type Schema, TEXTS } from "./schema.js"
import { label, type Phrase, words } from "./syntax/phrase.js"
import { readNames } from "./syntax/values.js"

/** A setting whose value is a `T`, in a section whose settings are `S`. */
export interface Setting<T, S> extends Partial<SectionWide<T>> {
  /** Its place in a plan, if that is not its name within the section's. False where build.ts works it into others. */
  plan?: string | false
  /** Its key in a config, if that is not its name within the section's. */
  key?: string
  schema: Schema<T | undefined>
  /** Empty where only a config can say it. */
  lines: LineRule<T, S>[]
  /** Give a new setting none: stored plans lack it, and a default would change the hash of their bar. */
  default?: T
  configDefault?: T
  /**
   * Unless this is given, a block may set it once and the nearest block wins. `agreeing`: it may be set again to the
   * same value. `list`: the lines of a block add up. `restriction`: so do those of the blocks around it, or a loop
   * that protects one file of its own would lose all that the project protects.
   */
  merge?: "agreeing" | "list" | "restriction"
  /** The settings of outer blocks that only made sense beside the value that this one overrides. */
  displaces?(value: T, outer: Partial<S>): (keyof S)[]
  /** Rewrites the files and functions that it names, when its loop becomes a part of another project's plan. */
  renamed?(value: T, to: Renaming): T
  /** Its name in the refusal, where it grants a power that a drafting agent may not give to the loop. */
  userOnly?: string
  /** For `loop explain`. It is not asked about a setting that is absent or false. */
  explain?(value: T, section: S): string | string[]
}

/** What a section says for all its settings, unless one says otherwise. */
interface SectionWide<T> {
  /**
   * Its value in the one loop that checks several parts together: the default (`none`), that of the last part whose
   * worker can write (`last`), all the parts' entries (`all`), or whatever a function makes of all the parts' values.
   */
  joint: "none" | "last" | "all" | ((values: T[]) => T)
  /** Whether a change to it changes what "met" means, so that earlier verdicts and votes no longer hold. */
  bar: boolean
  /** It belongs to a run as a whole, so that no part can have its own. */
  wholeRun?: boolean
  /** The heading that its lines stand under. */
  block?: Heading
}

/** A line such as `git:`, whose clauses stand under it or after its colon. */
export interface Heading {
  form: string
  starts: RegExp
}

/** One kind of line, or of clause in a block. */
export interface LineRule<T, S> {
  /** How it is written, for suggestions. */
  form: string
  /** Its opening words, which `read` finds already taken. */
  starts: RegExp
  block?: Heading
  /** What deeper lines under it are: more of its text, or a block's clauses. Otherwise they are a mistake. */
  under?: "text" | "clauses"
  /** Its text is prose for an agent, and keeps its line breaks and its `#` lines. */
  asTyped?: true
  /** It says something about one loop, and so cannot be a default. */
  loopOnly?: true
  /** It adds to the line above it, so it may be indented under that line without becoming a part of its text. */
  attached?: true
  /** It could as well be a sentence in the middle of a goal. */
  likeProse?: true
  /** What follows its opening words, for the editor's colours. The default is text if `under` is, else values. */
  holds?: "checks" | "actions"
  /** Gives the value of its own setting. Any other that the line sets goes through `statement`. */
  read(phrase: Phrase, statement: LineContext<S>, opening: RegExpExecArray): T | undefined
}

/** A line that is being read into the settings of its block. */
export interface LineContext<S> extends Paths {
  /** Where the line's first word stands. */
  start: number
  /** What its block has said so far. */
  values: Partial<S>
  /** What follows the line's opening words, and all that is under it, as typed. */
  typed(opening: RegExpExecArray): string
  set<K extends keyof S>(name: K, value: S[K], at?: number): void
  /** `consequence` follows the quoted line, as in "changes nothing here." */
  warn(consequence: string): void
}

/** Makes what was written in one folder relative to the project folder. */
export interface Paths {
  file(path: string): string
  /** A skill is given by name or by path. */
  skill(name: string): string
}

export interface Renaming extends Paths {
  callback(kind: keyof Functions, name: string): string
}

/** A setting with all that its section says filled in, and with its type forgotten. */
export interface TableRow
  extends Omit<Setting<unknown, Record<string, unknown>>, keyof SectionWide<unknown> | "plan" | "key">,
    SectionWide<unknown> {
  name: string
  /** The keys that lead to it in a plan, and in a config. */
  inPlan?: string[]
  inConfig: string[]
}

/** Declares each field of `S`. `plan` and `config` name the objects that hold them, if they are not at the top. */
export function section<S>(
  { plan, config, ...shared }: SectionWide<never> & { plan?: string; config?: string },
  settings: { [K in keyof S]-?: Setting<Exclude<S[K], undefined>, S> },
): TableRow[] {
  return Object.entries<Setting<never, never>>(settings as never).map(([name, { plan: place, key, ...own }]) => {
    const path = (given?: string, holder?: string): string[] => given?.split(".") ?? (holder ? [holder, name] : [name])
    const inPlan = place === false ? undefined : path(place, plan)
    return { ...shared, ...own, name, inPlan, inConfig: path(key, config) } as TableRow
  })
}

/** Settings as a config gives them: each may be left out, and in place of a list one item may stand alone. */
export type InConfig<S> = { [K in keyof S]?: OneOrMany<S[K]> }

type OneOrMany<T> = T extends (infer Item)[] ? Item | Item[] : T

/** A line that is whole in its opening words. */
export function fixed<const T, S>(form: string, source: string, value: T): LineRule<T, S> {
  return { form, starts: words(source), read: () => value }
}

/** A setting that is off until a line says these words. */
export function flag<S>(form: string, source: string): Setting<boolean, S> {
  return { schema: FLAG, lines: [fixed(form, source, true)] }
}

/** A list of paths, globs or names after a colon. */
export function names<S>(form: string, source: string, what = "the files"): Setting<string[], S> {
  const read = (phrase: Phrase): string[] => readNames(phrase, what)
  return { schema: TEXTS, merge: "list", lines: [{ form, starts: label(source), under: "text", read }] }
}
