// What the words of a heading or an entry say: that it explains a list, names one, or is a task.
import { plainWords } from "./outline.js"

/** Headings that explain a list. They are few, since a section that is passed over is work that is never done. */
const PROSE =
  /^(overview|(general |technical |implementation )?notes?|context|background|references|(table of )?contents|open questions|assumptions|validation commands)$/

export function isProse(title: string): boolean {
  return PROSE.test(plainWords(title)) || isLegend(title)
}

export function isLegend(title: string): boolean {
  return /^((status|task) )?legend$|^status key$/.test(plainWords(title))
}

/** Whether `title` heads a part of one task, as "Description", "Expected behaviour" and "Step 2" do. */
export function isPart(title: string): boolean {
  const part =
    /^(steps?\b|(\S+ )?(description|summary|goals?|problem|solution|details?|requirements|criteria|behaviou?r|results?|plan|checklist|story)$)/
  return (
    isProse(title) || isBar(title) || listKind(title) !== undefined || (part.test(plainWords(title)) && !isOrder(title))
  )
}

/** Whether `title` heads the bar for the whole list, as "Definition of done" does. */
export function isBar(title: string): boolean {
  return /^((acceptance|success|exit) criteria|definition of done|done when)$/.test(plainWords(title))
}

/**
 * What a heading says of the entries under it. A `group` sorts them by something other than how far they are: their
 * kind, their urgency or their release.
 */
export type ListKind = "open" | "done" | "dropped" | "group"

/** A list's name is made of these words alone, in any order: "Recently completed", "High priority bugs". */
const KINDS: [ListKind, RegExp][] = [
  [
    "dropped",
    /\b(non goals|out of scope|not (doing|planned)|(won['’]?t|will not) ?(do|fix)|cancell?ed|dropped|rejected|abandoned|obsolete|archived?|on hold|blocked|deferred|postponed|parked|icebox|in review)\b/g,
  ],
  [
    "open",
    /\b(not (yet )?(done|started)|to be \w+|to ?dos?|backlog|doing|(work )?in progress|working on|current|active|ongoing|wip|next|now|today|tonight|open|pending|planned|remaining|outstanding)\b/g,
  ],
  ["done", /\b(done|completed|complete$|finished|shipped|released|fixed|resolved|closed|implemented)\b/g],
  [
    "group",
    /\b(tasks|checklist|roadmap|bugs|(bug ?)?fixes|issues|features|chores|ideas|improvements|enhancements|misc|miscellaneous|other|tech(nical)? debt|quick wins|wishlist|later|soon|someday|maybe|future|upcoming|tomorrow|urgent|critical|priority|high|medium|low|(must|should|could|nice to) haves?|(short|medium|long) term|week|sprint|month|phase|milestone|[pqv]\d+)\b/g,
  ],
]
const FILLER =
  /\b(\d+|and|or|for|my|our|the|this|last|up|still|already|recently|currently|known|new|list|items|things|stuff|steps|work|action)\b/g
const DATE =
  /\b(yesterday|so far|in|on|by|(mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july|august|(septem|octo|novem|decem)ber)\b/g

/** Undefined if `title` says more than which list this is. An aside, as in "Todo (by Friday)", is not more. */
export function listKind(title: string): ListKind | undefined {
  let rest = plainWords(title.slice(0, 200).replace(/(?<=\S) +\(.*/, ""))
  const kinds = KINDS.flatMap(([kind, words]) => {
    const before = rest
    rest = rest.replace(words, "")
    return rest === before ? [] : kind
  })
  if (rest.replace(DATE, "").replace(FILLER, "").trim()) return undefined
  // "In progress and blocked" holds work that is to be done.
  return kinds.includes("open") ? "open" : kinds[0]
}

/** "Phase 2: Payments" sorts boxes, but with none under it, it is a piece of work itself. */
export function isStage(title: string): boolean {
  return /^((phase|sprint|milestone|week|day|stage|release|version) v?\d|[mpqv]\d+\b)/.test(plainWords(title))
}

const VERB =
  /^(?:add|allow|audit|build|bump|cache|change|check|clean up|configure|convert|create|delete|deploy|disable|document|drop|enable|ensure|expose|extract|finish|fix|handle|implement|improve|install|investigate|let|make|merge|migrate|move|optimi[sz]e|port|publish|reduce|refactor|remove|rename|replace|rewrite|set up|show|simplify|speed up|split|stop|support|switch|test|update|upgrade|use|validate|verify|write) (.+)/
/** After a verb, these say when or how, and not what: "Fix before release". */
const NO_OBJECT =
  /^(before|after|by|for|in|on|if|when|once|until|during|at|with|and|or|asap|first$|last$|eventually|immediately|(this|next) (week|sprint|month|release))\b/
/** After a word that is a noun too, these make a topic: "Build system", "Test plan". */
const TOPIC =
  /^(system|instructions|notes|logs?|history|status|plan|process|pipeline|tool(s|ing)|coverage|suite|requests)$/
const NOUN_TOO = /^(audit|build|cache|change|deploy|document|install|merge|support|test|update|upgrade) /

/** Whether `title` tells somebody to do one particular thing: a verb, and then what it is done to. */
export function isOrder(title: string): boolean {
  const words = plainWords(title)
  const object = VERB.exec(words)?.[1]
  if (!object || NO_OBJECT.test(object) || listKind(object)) return false
  return !(NOUN_TOO.test(words) && TOPIC.test(object))
}

/** Whether `label` says how things are to be, as a criterion does: "The session ends", "Returns 401". */
export function isStatement(label: string): boolean {
  return (
    !isOrder(label) &&
    /^(the|an?|given|when|it|no|all|every) |\b(is|are|has|can|cannot|must|should|pass(es)?|(work|return|show|display|redirect|appear|reject|accept)s)\b/.test(
      plainWords(label),
    )
  )
}

/** Whether `text` only says that a list is empty. */
export function isBlank(text: string): boolean {
  if (!/[\p{L}\p{N}]/u.test(text)) return true
  return /^(x|(none|nothing|empty)( (yet|here|left|right now|for now|at the moment))*|n a|tbd)$/.test(plainWords(text))
}
