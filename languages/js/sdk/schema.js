/** @file Types of arguments, settings and answers. No error quotes a value: it may be a secret. */

import { ToolError } from "./host.js";

/** @typedef {Record<string, Type<unknown>>} Fields */
/**
 * @template {Fields} F
 * @typedef {{ [Name in keyof F]: ReturnType<F[Name]["read"]> }} Values
 */
/** @typedef {{ minimum?: number, maximum?: number }} Range */

/**
 * A JSON Schema, with the function that checks a value against it.
 * @template T
 */
export class Type {
  /**
   * @param {object} schema
   * @param {(value: unknown, place: string) => T} read
   */
  constructor(schema, read, required = true) {
    this.schema = schema;
    this.read = read;
    this.required = required;
  }

  /**
   * May be left out, and is then `undefined`.
   * @returns {Type<T | undefined>}
   */
  optional() {
    return new Type(this.schema, (it, at) => (isAbsent(it) ? undefined : this.read(it, at)), false);
  }

  /**
   * May be left out, and is then `value`.
   * @param {T} value
   * @returns {Type<T>}
   */
  default(value) {
    this.read(value, "default");
    const schema = { ...this.schema, default: value };
    return new Type(schema, (it, at) => this.read(it ?? copy(value), at), false);
  }
}

/** @param {string} [description] */
export function string(description) {
  return checked({ type: "string", description }, "a string", (it) => typeof it === "string");
}

/** @param {string} [description] */
export function boolean(description) {
  const schema = { type: "boolean", description };
  return checked(schema, "true or false", (it) => typeof it === "boolean");
}

/**
 * @param {string} [description]
 * @param {Range} [range]
 */
export function number(description, range = {}) {
  return numeric({ type: "number", description }, "a number", Number.isFinite, range);
}

/**
 * @param {string} [description]
 * @param {Range} [range]
 */
export function integer(description, range = {}) {
  const expected = "an integer of at most 53 bits";
  return numeric({ type: "integer", description }, expected, Number.isSafeInteger, range);
}

/**
 * One of a few strings.
 * @template {string} const T
 * @param {readonly T[]} choices
 * @param {string} [description]
 */
export function choice(choices, description) {
  const schema = { type: "string", enum: choices, description };
  /**
   * @param {unknown} value
   * @returns {value is T}
   */
  const fits = (value) => choices.some((it) => it === value);
  return checked(schema, `one of ${choices.join(", ")}`, fits);
}

/**
 * @template T
 * @param {Type<T>} item
 * @param {string} [description]
 * @returns {Type<T[]>}
 */
export function array(item, description) {
  expectType(item, "an array's item");
  return new Type({ type: "array", items: item.schema, description }, (value, place) => {
    if (!Array.isArray(value)) throw mismatch(place, "an array");
    return value.map((it, index) => item.read(it, `${place}[${index}]`));
  });
}

/**
 * @template {Fields} F
 * @param {F} fields
 * @param {string} [description]
 * @returns {Type<Values<F>>}
 */
export function object(fields, description) {
  const schema = { ...schemaOf(fields), additionalProperties: false, description };
  return new Type(schema, (value, place) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) {
      throw mismatch(place, "an object");
    }
    const prefix = place && `${place}.`;
    const unknown = Object.keys(value).find((name) => !Object.hasOwn(fields, name));
    if (unknown === undefined) return readFields(fields, value, prefix);
    const known = Object.keys(fields).join(", ") || "none";
    throw new ToolError(`\`${prefix}${unknown}\` is unknown; the known names are: ${known}`);
  });
}

/**
 * Any JSON value.
 * @param {string} [description]
 * @returns {Type<unknown>}
 */
export function json(description) {
  return new Type({ description }, (value) => value);
}

/** @param {Fields} fields */
export function schemaOf(fields) {
  const entries = Object.entries(fields);
  for (const [name, type] of entries) expectType(type, `\`${name}\``);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([name, type]) => [name, type.schema])),
    required: entries.filter(([, type]) => type.required).map(([name]) => name),
  };
}

/**
 * Checks the members that `fields` names, and fills in defaults.
 * @template {Fields} F
 * @param {F} fields
 * @param {Record<string, any>} given
 * @param {string} prefix Goes before a name in an error.
 */
export function readFields(fields, given, prefix) {
  /** @type {Record<string, unknown>} */
  const values = {};
  for (const name in fields) {
    const type = fields[name];
    const value = Object.hasOwn(given, name) ? given[name] : undefined;
    if (value === undefined && type.required) {
      throw new ToolError(`\`${prefix}${name}\` is required`);
    }
    values[name] = type.read(value, prefix + name);
  }
  return /** @type {Values<F>} */ (values);
}

/**
 * @template T
 * @param {object} schema
 * @param {string} expected
 * @param {(value: unknown) => value is T} fits
 * @returns {Type<T>}
 */
function checked(schema, expected, fits) {
  return new Type(schema, (value, place) => {
    if (fits(value)) return value;
    throw mismatch(place, expected);
  });
}

/**
 * @param {object} schema
 * @param {string} expected
 * @param {(value: number) => boolean} fits
 * @param {Range} range
 * @returns {Type<number>}
 */
function numeric(schema, expected, fits, { minimum, maximum }) {
  return new Type({ ...schema, minimum, maximum }, (value, place) => {
    if (typeof value !== "number" || !fits(value)) throw mismatch(place, expected);
    if (minimum !== undefined && value < minimum) throw mismatch(place, `at least ${minimum}`);
    if (maximum !== undefined && value > maximum) throw mismatch(place, `at most ${maximum}`);
    return value;
  });
}

/**
 * @param {unknown} type
 * @param {string} subject
 */
function expectType(type, subject) {
  if (type instanceof Type) return;
  throw new TypeError(`${subject} has no type; give it one such as \`string("What it means")\``);
}

/** @type {(place: string, expected: string) => ToolError} */
const mismatch = (place, expected) => new ToolError(`\`${place}\` must be ${expected}`);

/** @param {unknown} value */
const isAbsent = (value) => value === undefined || value === null;

/**
 * A tool may change its arguments, and the next call must not see that.
 * @param {unknown} value
 */
const copy = (value) => (typeof value === "object" ? structuredClone(value) : value);
