/** What a secret looks like. Every pattern stays within one line and takes time linear in its length. */

export const REDACTED = "[redacted]"

const SECRET_NAME =
  /(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?)(?:_|$)|(?:^|_)(?:KEY|PASS|PAT|AUTH|DSN|COOKIE|WEBHOOK)(?:_|$)|_PWD$/
/** A name that tells about a secret without holding it. */
const ABOUT_A_SECRET =
  /_(?:FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|PROVIDER|HOST|DOMAIN|ENDPOINT|HEADER|PREFIX|HELPER|STORE|BACKEND|ID|TTL|ENV|VAR)$|PUBLIC_KEY|^GIT_CONFIG_KEY_|(?:^|_)(?:CACHE|PRIMARY|FOREIGN|SORT|PARTITION|STORAGE)_KEY/
/** Words that ordinary output is full of, and that defaults use as passwords. */
const ORDINARY =
  /^(?:true|false|null|none|undefined|enabled|disabled|required|optional|default|password|postgres|secret|example|testing|development|production|localhost|change[-_]?(?:me|it|this)|placeholder)$/i
const PATH =
  /^(?:~|\.{1,2})?\/(?:[\w.@ -]+\/)*[a-z\d.@_ -]*$|^(?:~|\.{1,2}|\/(?:home|Users|tmp|var|etc|run|usr|opt|root))\/|^[A-Za-z]:\\/

/** Each shape's opening, and the rest of it. */
const KEY_SHAPES: [RegExp, RegExp][] = [
  [/sk-/, /(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|[A-Za-z\d]{20,}/],
  [/[sr]k_/, /(?:live|test)_[A-Za-z\d]{16,}/],
  [/(?:gh[pousr]|npm|hf|gsk|whsec)_/, /[A-Za-z\d]{30,}/],
  [/github_pat_/, /\w{22,}/],
  [/glpat-/, /[\w-]{20,}/],
  [/(?:xox[abeprs]|xapp)-/, /\d[A-Za-z\d-]{9,}/],
  [/A[KS]IA/, /[A-Z\d]{16}\b/],
  [/AIza/, /[\w-]{35}/],
  [/ya29\./, /[\w-]{20,}/],
  [/pypi-AgE/, /[\w-]{40,}/],
  [/SG\./, /[\w-]{22}\.[\w-]{43}/],
  [/eyJ/, /[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/],
]
/** A key starts a word, or follows an escape such as `\n` or a colour code. */
const BEFORE_KEY = /(?<![\w-])|\\[nrt]|\[[\d;]{0,12}m/
/** It looks back only once it has found an opening. Looking back from every character is several times slower. */
const KEY_SHAPE = new RegExp(
  KEY_SHAPES.map(
    ([{ source: opening }, rest]) => `${opening}(?<=(?:${BEFORE_KEY.source})${opening})(?:${rest.source})`,
  ).join("|"),
  "g",
)
const WEBHOOK = /(hooks\.slack\.com\/(?:services|workflows|triggers)\/|discord\.com\/api\/webhooks\/)[\w/-]{16,}/g
/** It has no prefix and may hold no digit, so only its name and its length tell it. */
const AWS_SECRET =
  /((?:secret[_ -]?access[_ -]?key|aws[_ .-]?secret(?:[_ -]?key)?)\\?["']?(?:[ \t]{0,40}(?:=>|:=|[:=>,])|[ \t])[ \t]{0,40}\\?["'`]?)([A-Za-z\d+/]{40})(?![\w+/])/gi
export const KEY_BEGIN = /-----BEGIN [A-Z ]{0,24}PRIVATE KEY(?: BLOCK)?-----/g
const KEY_BLOCK = new RegExp(`${KEY_BEGIN.source}((?:(?!-----)[^]){0,8000})`, "g")
/** What stands between the lines of a key, also where it is written as a string in code. */
const KEY_PADDING = /(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*|\\+[nr]/g
const URL_PASSWORD = /(:\/\/[^\s:/@"'`]{0,256}:)([^\s/"'`]{1,256})(?=@[\w[])/g
const AUTHORIZATION = /(\bauthorization\\?["']?[:=] {0,3}\\?["']?(?:bearer|basic|token) |\bBearer )([\w.~+/-]{8,}=*)/gi
/** As headers, queries, JSON and YAML have it. Code looks the same, so the value must also look random. */
const FIELD =
  /((?:api[_-]?key|access[_-]?key|token|secret|password)\\?["']? ?[:=] ?\\?["']?)([\w~%+/-]{16,}=*)(?![\w.(])/gi
/** Only as a shell or an env file has it: a capital name and no spaces. Code is written otherwise. */
const ASSIGNMENT = /(?<!\w)([A-Z][A-Z\d_]{2,80}|_authToken)=(?=(\\?["']|))/g
const BARE_VALUE = /[^\s"'`\\;&,()[\]{}<>]+/y
const QUOTED_VALUE = /[^\n"'\\]+/y
const PLACEHOLDER =
  /^[$%{<=*]|^\[redacted\]|^(?:process\.env|os\.environ|self|this|settings|config)\.|^[A-Z]+(?:_[A-Z]+)+$/

/** The values in `env` to hide wherever they appear, also as JSON, a URL or base64 would carry them. */
export function secretValues(env: NodeJS.ProcessEnv): string[] {
  const values = Object.entries(env).flatMap(([name, value = ""]) => {
    const passwords = [...value.matchAll(URL_PASSWORD)].map((match) => match[2] ?? "")
    const plainAddress = /^https?:\/\/[^?@]*$/.test(value) && !/WEBHOOK|SECRET/i.test(name)
    if (!isSecretName(name) || plainAddress) return passwords
    // The lines of a key or a credentials file are also met one by one, indented or behind a prefix.
    const lines = value.split("\n").map((line) => line.trim())
    return [...passwords, value.trim(), ...lines.filter((line) => line.length >= 20 && !line.startsWith("-----"))]
  })
  const forms = values.filter(isDistinctive).flatMap((value) => {
    const bytes = Buffer.from(value)
    const base64 = bytes.toString("base64").replace(/=+$/, "")
    return [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(bytes.toString()), base64]
  })
  return [...new Set(forms)]
}

/**
 * The keys in `text` that are beyond doubt, each with its place. What only stands where a secret would, such as
 * `password=…`, is worth hiding from a log but is too often harmless to hold up a commit.
 */
export function* keysIn(text: string): Generator<{ key: string; index: number; kind: string }> {
  for (const { 0: key, index } of text.matchAll(KEY_SHAPE)) yield { key, index, kind: "an access key" }
  for (const { 0: key, index } of text.matchAll(WEBHOOK)) yield { key, index, kind: "a webhook's address" }
  for (const { 2: key = "", index } of text.matchAll(AWS_SECRET)) yield { key, index, kind: "an AWS secret key" }
  for (const { 1: block = "", index } of text.matchAll(KEY_BLOCK)) {
    const body = block.replace(KEY_PADDING, " ").replace(/(?<![\w+/])\+(?![\w+/])/g, " ")
    if (/^[^\w+/]*[A-Za-z\d+/]{16}/.test(body)) yield { key: body.replace(/\W/g, ""), index, kind: "a private key" }
  }
}

/** Hides what is a secret by its shape or its place. */
export function redactShapes(text: string): string {
  const unlessProse = (all: string, lead: string, value: string): string =>
    /\d|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]/.test(value) || /^authorization/i.test(lead) ? lead + REDACTED : all
  return redactAssignments(text)
    .replace(KEY_SHAPE, REDACTED)
    .replace(WEBHOOK, `$1${REDACTED}`)
    .replace(AWS_SECRET, `$1${REDACTED}`)
    .replace(URL_PASSWORD, (all, lead, value) => (/^[$%]?[{(<]|^\$[A-Z_]+$|^%s$/.test(value) ? all : lead + REDACTED))
    .replace(AUTHORIZATION, unlessProse)
    .replace(FIELD, (all, lead, value) => (looksRandom(value) ? lead + REDACTED : all))
}

/** Names and words have digits in one or two places at most. */
function looksRandom(value: string): boolean {
  // Base64 may come out with hardly a digit, but then changes case far more often than a name does.
  const changesCase = value.split(/[a-z][A-Z]|[+/]/).length > Math.max(5, value.length / 5)
  return /[a-z]/i.test(value) && (value.split(/\d+/, 4).length > 3 || changesCase) && !isTrivial(value)
}

function redactAssignments(text: string): string {
  let result = ""
  let copied = 0
  let examined = 0
  for (const { 0: lead, 1: name = "", 2: quote = "", index } of text.matchAll(ASSIGNMENT)) {
    if (index < examined || !(name === "_authToken" || isSecretName(name))) continue
    const from = index + lead.length + quote.length
    const pattern = quote ? QUOTED_VALUE : BARE_VALUE
    pattern.lastIndex = from
    const value = pattern.exec(text)?.[0] ?? ""
    examined = from + value.length
    const isCall = !quote && /[([]/.test(text.charAt(examined))
    if (isCall || value.length < 6 || isTrivial(value) || PLACEHOLDER.test(value)) continue
    result += text.slice(copied, from) + REDACTED
    copied = examined
  }
  return result + text.slice(copied)
}

function isSecretName(name: string): boolean {
  const upper = name.toUpperCase()
  return SECRET_NAME.test(upper) && !ABOUT_A_SECRET.test(upper)
}

/** Whether a value can be hidden everywhere without hitting ordinary text. */
function isDistinctive(value: string): boolean {
  return value.length >= (/^[a-z]*$/i.test(value) ? 8 : 6) && !isTrivial(value)
}

function isTrivial(value: string): boolean {
  return /^[\d.-]{1,15}$/.test(value) || ORDINARY.test(value) || isPath(value)
}

/** One base64 key in 64 starts with a slash. */
function isPath(value: string): boolean {
  const isBase64 = /^[A-Za-z\d+/]{20,}=*$/.test(value) && value.split(/[A-Z]/).length > value.length / 6
  return value.length < 1024 && !isBase64 && PATH.test(value)
}
