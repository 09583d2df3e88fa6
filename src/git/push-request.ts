// Whether a question asks leave to push. A wrong no costs one more question, and a wrong yes a push that nobody allowed.

/** What the worker is told to ask. */
export const PUSH_QUESTION = "May I push?"

const ASKS =
  "(?:(?:may|can|could|shall|should) (?:i|we)|(?:is it )?(?:ok|okay|fine) (?:to|if i)|(?:do you want|would you like) me to)"
const NAME = String.raw`(?:\x60[\w./-]+\x60|"[\w./-]+"|[\w.-]+/[\w./-]+)`
const WORK = String.raw`(?:it|this|these|them|${NAME}|(?:the |my |this |these )?(?:\S+ )?(?:branch(?: \S+)?|commits?|changes?|work|fix))`
const REMOTE = String.raw`(?:(?:the )?(?:origin|upstream|remote|github|gitlab|main|master|(?:\S+ )?branch)(?: \S+)?|${NAME})`
const REQUEST = new RegExp(
  String.raw`(?:^|[.!:\n])\s*${ASKS} (?:now |go ahead and |commit and |run )?\x60?(?:git )?push\x60?(?: ${WORK})?(?: to ${REMOTE})?(?: now)?\?`,
  "i",
)

/** A yes to a text with several questions may be about any of them. */
export function asksToPush(question: string): boolean {
  return question.split("?").length === 2 && REQUEST.test(question)
}
