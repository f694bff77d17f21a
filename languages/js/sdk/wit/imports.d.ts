// The imports of `javascript.wit`, as jco binds them. An error is thrown, with a `payload`.

declare module "pegboard:plugin/cache@0.1.0" {
  export function get(key: string): Uint8Array | undefined;
  export function put(key: string, value: Uint8Array, lifetimeMilliseconds: bigint): void;
  function remove(key: string): void;

  export { remove as delete };
}

declare module "pegboard:plugin/calls@0.1.0" {
  export function call(tool: string, args: string): string;
}

declare module "pegboard:plugin/config@0.1.0" {
  export function get(): string;
}

declare module "pegboard:plugin/context@0.1.0" {
  export function caller(): { name: string; list: string; task?: string };
  export function maySeeList(id: string): boolean;
  export function mayAccess(path: string, write: boolean): boolean;
  export function progress(done: number, total?: number, message?: string): void;
}

declare module "pegboard:plugin/questions@0.1.0" {
  export function ask(message: string, schema: string, state: string): void;
  export function answer(): { state: string; content?: string } | undefined;
}

declare module "pegboard:plugin/results@0.1.0" {
  export function fill(position: number, utf8: Uint8Array): void;
}

declare module "pegboard:plugin/storage@0.1.0" {
  export function get(key: Uint8Array): Uint8Array | undefined;
  export function put(key: Uint8Array, value: Uint8Array): void;
  function remove(key: Uint8Array): void;

  export { remove as delete };
  export function scan(
    prefix: Uint8Array,
    after: Uint8Array | undefined,
    limit: number,
  ): [Uint8Array, Uint8Array][];
}

declare module "wasi:filesystem/preopens@0.2.0" {
  export type OpenFlags = { create?: boolean; directory?: boolean; truncate?: boolean };
  export type Access = { read?: boolean; write?: boolean };
  export interface DirectoryEntryStream extends Disposable {
    readDirectoryEntry(): { type: string; name: string } | undefined;
  }
  export interface Descriptor extends Disposable {
    read(length: bigint, offset: bigint): [Uint8Array<ArrayBuffer>, boolean];
    write(buffer: Uint8Array, offset: bigint): bigint;
    readDirectory(): DirectoryEntryStream;
    createDirectoryAt(path: string): void;
    openAt(how: { symlinkFollow: boolean }, path: string, open: OpenFlags, to: Access): Descriptor;
    unlinkFileAt(path: string): void;
  }
  export function getDirectories(): [Descriptor, string][];
}

declare module "wasi:http/types@0.2.10" {
  export type ErrorCode = { tag: string; val?: unknown };
  export interface Pollable extends Disposable {
    ready(): boolean;
    block(): void;
  }
  export interface InputStream extends Disposable {
    read(length: bigint): Uint8Array;
    subscribe(): Pollable;
  }
  export interface IncomingResponse extends Disposable {
    status(): number;
    headers(): Disposable & { entries(): [string, Uint8Array][] };
    consume(): Disposable & { stream(): InputStream };
  }
  export interface FutureIncomingResponse extends Disposable {
    subscribe(): Pollable;
    /** For use once, when it is ready. */
    get(): { val: { tag: "ok"; val: IncomingResponse } | { tag: "err"; val: ErrorCode } };
  }
  export const Fields: { fromList(entries: [string, Uint8Array][]): Disposable };
  export class OutgoingRequest {
    constructor(headers: Disposable);
    body(): OutgoingBody;
    setMethod(method: { tag: "other"; val: string }): void;
    setPathWithQuery(path: string): void;
    setScheme(scheme: { tag: "HTTP" | "HTTPS" }): void;
    setAuthority(authority: string): void;
  }
  export class OutgoingBody {
    write(): Disposable & { blockingWriteAndFlush(bytes: Uint8Array): void };
    static finish(body: OutgoingBody, trailers: undefined): void;
  }
}

declare module "wasi:http/outgoing-handler@0.2.10" {
  import type { FutureIncomingResponse, OutgoingRequest } from "wasi:http/types@0.2.10";
  export function handle(request: OutgoingRequest, options: undefined): FutureIncomingResponse;
}

// `component/bundle.config.js` makes this module from package.json.
declare module "pegboard:project" {
  export const name: string;
  export const version: string;
  export const exported: unknown;
}
